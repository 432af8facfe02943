#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

namespace redshank {

/// A file that appears at its destination whole or not at all. Failures throw std::system_error.
///
/// A destination has one draft, which its writer locks. So many processes that start together do
/// the work once, and the draft of one that was killed is reused.
class DraftFile {
 public:
  explicit DraftFile(std::filesystem::path destination);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  /// Where the draft of a destination is.
  static std::filesystem::path path_for(const std::filesystem::path& destination) {
    return std::filesystem::path(destination) += ".draft";
  }

  /// Takes the draft and empties it, unless someone else is writing it. Must succeed before the
  /// rest.
  [[nodiscard]] bool claim();

  /// The same, but waits for any other writer to finish.
  void await_claim();

  void append(std::span<const std::byte> bytes);

  /// Appends zeros until the size is a multiple of `alignment`, a power of two up to a page.
  void align(std::size_t alignment);

  /// Writes all that has been appended, so that publishing needs no more space. Only that may
  /// follow.
  void flush();

  /// Replaces the destination. On Linux it takes that file's permissions, and whoever has the file
  /// open or mapped keeps it. Windows refuses to replace one that is in use.
  void publish();

 private:
#ifdef _WIN32
  using Handle = void*;
#else
  using Handle = int;
#endif

  std::filesystem::path destination_;
  std::filesystem::path path_;
  std::vector<std::byte> block_;
  Handle handle_;
  bool claimed_ = false;
};

}  // namespace redshank
