#include "formats/source.h"

#include <algorithm>
#include <memory>
#include <system_error>

#include "base/error.h"
#include "base/links.h"
#include "base/utf8_path.h"

namespace redshank::formats {
namespace {

namespace fs = std::filesystem;

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Source::Region borrow(std::span<const std::byte> bytes) {
  return {Storage::borrow({}), as_text(bytes)};
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

/// With ONNX Runtime's code and opening phrase.
[[noreturn]] void refuse(std::string_view reason) {
  fail(ErrorCode::Fail, "External data path validation failed. {}", reason);
}

/// The absolute path with no links in it, of a file that a model needs.
fs::path resolve(const fs::path& path) {
  std::error_code error;
  fs::path resolved = system::real_path(path, error);
  if (error) {
    refuse(
        text("Cannot open {}: {}. The model keeps weights in external data, which must be "
             "copied with it.",
             path.lexically_normal().string(), error.message()));
  }
  return resolved;
}

/// Whether `target`, which has no links in it, may hold data for `model`.
///
/// Besides the model's own folder, that allows for the Hugging Face cache. There the model and its
/// data are links into REPO/blobs, whose entries may be links again, to CACHE/blobs/PREFIX/HASH.
bool belongs_to(const fs::path& target, const fs::path& model) {
  const fs::path store = target.parent_path().parent_path();
  std::error_code error;
  if (is_within(resolve(folder_of(model)), store.parent_path()) &&
      fs::exists(store / ".huggingface-shared-blobs", error)) {
    return true;
  }

  for (fs::path step = model; !is_within(target, resolve(folder_of(step)));) {
    step = resolve(folder_of(step)) / system::link_target(step, error);
    if (error) return false;
  }
  return true;
}

fs::path path_of(std::string_view location) try {
  return utf8_path(location).lexically_normal();
} catch (const fs::filesystem_error&) {
  refuse("The name of the external data is not UTF-8.");  // which only Windows requires
}

fs::path locate(const fs::path& model, std::string_view location) {
  // On Windows, C:data and \data have roots, though they are not absolute.
  const fs::path relative = path_of(location);
  if (relative.empty() || relative.has_root_path() || *relative.begin() == ".." ||
      location.find('\0') != std::string_view::npos) {
    refuse(text("The external data '{}' is not a file in the model's folder.", location));
  }

  fs::path target = resolve(folder_of(model) / relative);
  if (!belongs_to(target, model)) {
    refuse(
        text("The external data '{}' is a link to {}, which is outside the model's folder. "
             "Put the file itself there.",
             location, target.string()));
  }
  return target;
}

}  // namespace

Source::Source(const fs::path& path, Amendments amendments)
    : amendments_(std::move(amendments)), path_(path), main_(map_file(path)) {}

Source::Source(std::span<const std::byte> bytes, Amendments amendments)
    : amendments_(std::move(amendments)), main_(borrow(bytes)) {}

std::string Source::subject() const { return path_ ? path_->filename().string() : "The buffer"; }

const Source::Region& Source::external(std::string_view location) {
  if (const auto found = external_.find(location); found != external_.end()) return found->second;
  if (const auto given = amendments_.files.find(path_of(location));
      given != amendments_.files.end()) {
    return external_.emplace(location, borrow(given->second)).first->second;
  }

  if (!path_ && amendments_.folder.empty()) {
    refuse(
        text("The model keeps weights in the external data '{}'. Load it from its path, not "
             "from bytes.",
             location));
  }
  const fs::path model = path_.value_or(amendments_.folder / "");
  return external_.emplace(location, map_file(locate(model, location))).first->second;
}

const Amendments::Initializer* Source::replacement(std::string_view name) {
  const auto found = amendments_.initializers.find(name);
  if (found == amendments_.initializers.end()) return nullptr;
  replaced_.insert(found->first);
  return &found->second;
}

void Source::check_replacements() const {
  for (const auto& [name, initializer] : amendments_.initializers) {
    if (initializer.must_be_used && !replaced_.contains(name)) {
      fail(ErrorCode::Fail, "The model has no initializer called '{}' to replace.", name);
    }
  }
}

Source::Region Source::map_file(const fs::path& path) {
  if (path.native().find('\0') != std::string::npos) {
    fail(ErrorCode::NoSuchFile, "A file's name cannot contain a null character.");
  }
  const auto& file = files_.emplace_back(std::make_shared<const MappedFile>(path));
  return {Storage::map(file), as_text(file->bytes())};
}

}  // namespace redshank::formats
