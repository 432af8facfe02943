#include "formats/source.h"

#include <algorithm>
#include <memory>
#include <system_error>

#include "base/error.h"

namespace redshank::formats {
namespace {

namespace fs = std::filesystem;

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// The absolute path with no links in it, of a file that a model needs.
fs::path resolve(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::canonical(path, error);
  if (error) {
    fail(ErrorCode::NoSuchFile,
         "Cannot open {}: {}. The model keeps weights in external data, which must be copied with "
         "it.",
         path.string(), error.message());
  }
  return resolved;
}

fs::path locate(const fs::path& model, std::string_view location) {
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      location.find('\0') != std::string_view::npos) {
    fail(ErrorCode::InvalidGraph, "The external data '{}' is not a file in the model's folder.",
         location);
  }

  // In the Hugging Face cache, the model and its data are both links into one other folder.
  const fs::path folder = model.has_parent_path() ? model.parent_path() : ".";
  fs::path target = resolve(folder / relative);
  if (!is_within(target, resolve(folder)) && !is_within(target, resolve(model).parent_path())) {
    fail(ErrorCode::InvalidGraph,
         "The external data '{}' is a link to {}, which is outside the model's folder.", location,
         target.string());
  }
  return target;
}

}  // namespace

Source::Source(const fs::path& path) : path_(path), main_(map_file(path)) {}

Source::Source(std::span<const std::byte> bytes) : main_{Storage::borrow({}), as_text(bytes)} {}

std::string Source::subject() const { return path_ ? path_->filename().string() : "The buffer"; }

const Source::Region& Source::external(std::string_view location) {
  if (const auto found = external_.find(location); found != external_.end()) return found->second;
  if (!path_) {
    fail(
        ErrorCode::InvalidArgument,
        "The model keeps weights in the external data '{}'. Load it from its path, not from bytes.",
        location);
  }
  return external_.emplace(location, map_file(locate(*path_, location))).first->second;
}

Source::Region Source::map_file(const fs::path& path) {
  if (path.native().find('\0') != std::string::npos) {
    fail(ErrorCode::NoSuchFile, "A file's name cannot contain a null character.");
  }
  const auto& file = files_.emplace_back(std::make_shared<const MappedFile>(path));
  return {Storage::map(file), as_text(file->bytes())};
}

}  // namespace redshank::formats
