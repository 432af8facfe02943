#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/storage.h"

namespace redshank::formats {

/// The bytes of a model, and the files of external data that it names.
class Source {
 public:
  struct Region {
    Ref<Storage> storage;
    std::string_view bytes;
  };

  explicit Source(const std::filesystem::path& path);
  explicit Source(std::span<const std::byte> bytes);

  [[nodiscard]] const Region& main() const { return main_; }

  /// How a message that begins with the model names it.
  [[nodiscard]] std::string subject() const;

  /// The whole of the file at `location`, which must lie in the model's folder or below it.
  const Region& external(std::string_view location);

  /// Every file that has been mapped so far.
  [[nodiscard]] const std::vector<std::shared_ptr<const MappedFile>>& files() const {
    return files_;
  }

 private:
  Region map_file(const std::filesystem::path& path);

  std::optional<std::filesystem::path> path_;
  std::vector<std::shared_ptr<const MappedFile>> files_;
  Region main_;
  std::map<std::string, Region, std::less<>> external_;
};

}  // namespace redshank::formats
