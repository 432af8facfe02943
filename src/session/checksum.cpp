#include "session/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "session/checksum_avx2.h"

namespace redshank {
namespace {

std::uint64_t xxh3(const void* data, std::size_t size) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return xxh3_avx2(data, size);
#endif
  return XXH3_64bits(data, size);
}

}  // namespace

std::uint64_t checksum(std::string_view text) { return xxh3(text.data(), text.size()); }

std::uint64_t checksum(std::span<const std::span<const std::byte>> ranges, Crew& crew) {
  constexpr std::size_t kPiece = std::size_t{1} << 20U;
  std::vector<std::span<const std::byte>> pieces;
  for (const std::span<const std::byte> range : ranges) {
    for (std::size_t first = 0; first < range.size(); first += kPiece) {
      pieces.push_back(range.subspan(first, std::min(kPiece, range.size() - first)));
    }
  }

  std::vector<std::uint64_t> sums(pieces.size());
  crew.for_each(std::ssize(pieces),
                [&](Index i, int) { sums[i] = xxh3(pieces[i].data(), pieces[i].size()); });
  return xxh3(sums.data(), sums.size() * sizeof(std::uint64_t));
}

}  // namespace redshank
