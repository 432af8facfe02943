#include "formats/companion.h"

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/utf8_path.h"

namespace redshank::formats {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

bool has_suffix(const fs::path& path, std::string_view suffix) {
  return lower_case(path.extension().string()) == suffix;
}

/// What the names of a model's two files have in common.
std::string stem_of(const std::string& name, const Naming& naming) {
  const std::string stem = name.substr(0, name.rfind('.'));
  return naming.has_tags ? stem.substr(0, stem.rfind('-')) : stem;
}

/// Leaves out hidden ones, such as those that macOS adds to an archive.
Names files_in(const fs::path& folder, std::string_view suffix) {
  Names names;
  std::error_code error;
  for (fs::directory_iterator entry(folder / ".", error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (has_suffix(entry->path(), suffix) && !name.starts_with('.')) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

/// Keeps those that pass the test, if there are any.
void prefer(Names& names, const auto& test) {
  if (std::ranges::any_of(names, test)) std::erase_if(names, std::not_fn(test));
}

fs::path find_beside(const fs::path& path, std::string_view suffix, const Naming& naming) {
  const std::string own = path.filename().string();
  const Names rivals = files_in(path.parent_path(), lower_case(path.extension().string()));
  Names names = files_in(path.parent_path(), suffix);

  const auto match = [&](const std::string& a, const std::string& b) {
    return stem_of(a, naming) == stem_of(b, naming);
  };
  prefer(names, [&](const std::string& name) { return match(name, own); });
  std::erase_if(names, [&](const std::string& name) {
    const auto claims = [&](const std::string& rival) { return match(name, rival); };
    return !claims(own) && std::ranges::any_of(rivals, claims);
  });
  // A Caffe model's folder often has the networks that it was trained with, too.
  prefer(names, [](const std::string& name) { return name.find("deploy") != std::string::npos; });

  if (names.size() == 1) return path.parent_path() / utf8_path(names[0]);
  fail(ErrorCode::NoSuchFile,
       "{} needs its {}, and {}. Name the file with the option redshank.companion, or with "
       "--companion.",
       own, suffix == naming.weights_suffix ? "weights" : "network",
       names.empty() ? text("no {} file beside it is for this model", suffix)
                     : text("it could be any of {}", quoted_list(names)));
}

}  // namespace

std::optional<Parts> parts_of(Source& source, const Naming& naming) {
  const fs::path path = source.path().value_or("");
  const auto companion = [&source, naming, path](std::string_view suffix) {
    const fs::path& named = source.amendments().companion;
    try {
      const fs::path found = named.empty() ? find_beside(path, suffix, naming) : named;
      return File{found.filename().string(), source.map_file(found)};
    } catch (const Error& error) {
      throw FileError(error);
    }
  };

  const File given{source.subject(), source.main()};
  if (has_suffix(path, naming.network_suffix))
    return Parts{given, [=] { return companion(naming.weights_suffix); }};
  if (has_suffix(path, naming.weights_suffix))
    return Parts{companion(naming.network_suffix), [=] { return File(given); }};
  return std::nullopt;
}

}  // namespace redshank::formats
