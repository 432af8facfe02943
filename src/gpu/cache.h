// What is kept on disk for a device: the binaries of its programs, and its tuning.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "gpu/driver.h"

namespace redshank::gpu {

/// Tile and group sizes. Each family of kernels gives them its own meaning.
using Choice = std::array<Index, 5>;

/// By the problem that each is the best for.
using Choices = std::map<std::string, Choice, std::less<>>;

/// REDSHANK_CACHE_DIR, or else the user's folder for caches. Empty if there is neither.
std::filesystem::path cache_root();

/// A folder that is named after the device and its driver. What is absent from it, stale or damaged
/// reads as nothing.
class Cache {
 public:
  Cache(const std::filesystem::path& root, const Description& device);

  /// A program's file is named after its `key`, so a newer source replaces an older one.
  [[nodiscard]] std::vector<std::byte> read_binary(const std::string& key,
                                                   const std::string& source) const;

  /// A failure only means that the program will be built again.
  void write_binary(const std::string& key, const std::string& source,
                    std::span<const std::byte> binary) const;

  [[nodiscard]] Choices read_choices() const;

  /// Adds to those that are stored, and gives the file. Throws if it cannot.
  [[nodiscard]] std::filesystem::path add_choices(const Choices& choices) const;

  [[nodiscard]] bool exists() const { return !folder_.empty(); }

 private:
  [[nodiscard]] std::filesystem::path program_file(const std::string& key) const;

  std::filesystem::path folder_;
  std::string device_;
  std::string driver_;
};

}  // namespace redshank::gpu
