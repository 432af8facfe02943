#include "base/accelerator.h"

#include <mutex>
#include <unordered_map>

#include "base/leaf_mutex.h"
#include "base/made_once.h"

namespace redshank {
namespace {

// Beneath the bit that marks it, an address is a buffer's number and an offset.
constexpr std::uint64_t kSpan = std::uint64_t{1} << 32U;
constexpr std::uint64_t kNumbers = kDeviceBit / kSpan;

struct Buffers {
  LeafMutex mutex;
  std::unordered_map<std::uint64_t, DevicePlace> by_number;
  std::uint64_t last = 0;  // Numbers go round, so that a stale address stays wrong for long.
};

Buffers& buffers() {
  return made_once([] { return Buffers(); });
}

std::uint64_t number_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) / kSpan % kNumbers;
}

}  // namespace

std::byte* assign_addresses(const DevicePlace& buffer) {
  Buffers& all = buffers();
  const std::scoped_lock lock(all.mutex);
  if (all.by_number.size() == kNumbers) throw std::bad_alloc();
  do {
    all.last = (all.last + 1) % kNumbers;
  } while (!all.by_number.emplace(all.last, buffer).second);
  return reinterpret_cast<std::byte*>(kDeviceBit + all.last * kSpan);  // NOLINT(*-int-to-ptr)
}

void withdraw_addresses(const std::byte* first) noexcept {
  Buffers& all = buffers();
  const std::scoped_lock lock(all.mutex);
  all.by_number.erase(number_of(first));
}

DevicePlace locate(const void* address) {
  Buffers& all = buffers();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.by_number.find(number_of(address));
  if (found == all.by_number.end() || !is_on_device(address))
    fail(ErrorCode::InvalidArgument, "No device has memory at {}. It may have been freed.",
         address);

  DevicePlace place = found->second;
  place.offset = static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % kSpan);
  return place;
}

}  // namespace redshank
