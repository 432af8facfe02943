#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/amendments.h"
#include "value/storage.h"

namespace redshank::formats {

/// The bytes of a model, the files of external data that it names, and the caller's amendments.
class Source {
 public:
  struct Region {
    Ref<Storage> storage;
    std::string_view bytes;
  };

  explicit Source(const std::filesystem::path& path, Amendments amendments = {});
  explicit Source(std::span<const std::byte> bytes, Amendments amendments = {});

  [[nodiscard]] const Region& main() const { return main_; }
  [[nodiscard]] const std::optional<std::filesystem::path>& path() const { return path_; }
  [[nodiscard]] const Amendments& amendments() const { return amendments_; }

  /// How a message that begins with the model names it.
  [[nodiscard]] std::string subject() const;

  /// The whole of the file at `location`, which must lie in the model's folder or below it.
  const Region& external(std::string_view location);

  /// What the caller gives in place of the initializer called `name`, or null.
  const Amendments::Initializer* replacement(std::string_view name);

  /// Throws if a replacement that must be used has not been asked for.
  void check_replacements() const;

  /// The whole of any file. The caller answers for its path.
  Region map_file(const std::filesystem::path& path);

  /// Every file that has been mapped so far.
  [[nodiscard]] const std::vector<std::shared_ptr<const MappedFile>>& files() const {
    return files_;
  }

 private:
  Amendments amendments_;
  std::set<std::string_view> replaced_;
  std::optional<std::filesystem::path> path_;
  std::vector<std::shared_ptr<const MappedFile>> files_;
  Region main_;
  std::map<std::string, Region, std::less<>> external_;
};

}  // namespace redshank::formats
