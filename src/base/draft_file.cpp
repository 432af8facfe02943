// The part that every system shares. The rest is in the system's own folder.

#include "base/draft_file.h"

#include <algorithm>

namespace redshank {
namespace {

/// A file that is written in whole huge pages can be cached in them, and is then far quicker to
/// map.
constexpr std::size_t kBlockSize = std::size_t{2} << 20U;

}  // namespace

void DraftFile::append(std::span<const std::byte> bytes) {
  block_.reserve(kBlockSize);
  while (!bytes.empty()) {
    if (block_.size() == kBlockSize) flush();
    const auto part = bytes.first(std::min(bytes.size(), kBlockSize - block_.size()));
    block_.insert(block_.end(), part.begin(), part.end());
    bytes = bytes.subspan(part.size());
  }
}

void DraftFile::align(std::size_t alignment) {
  block_.resize(block_.size() + (-block_.size() % alignment));
}

}  // namespace redshank
