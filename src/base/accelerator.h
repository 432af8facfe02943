// A device with memory of its own, as the layers beneath src/gpu/ see it.
//
// Its memory has addresses too. They cannot be dereferenced, but arithmetic on them works, so
// views, arenas and tests for overlap serve host and device alike. An address also tells which
// device it belongs to, and compute::Copy goes by that: it is the one way to reach the elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "base/layout.h"

namespace redshank {

/// A copy between two layouts of one shape. Strides count elements.
struct Transfer {
  Extents shape;
  const void* from;
  Extents from_strides;
  void* to;
  Extents to_strides;
  std::size_t element_size;
};

/// What a buffer keeps in the place of each float32. Its addresses and sizes count four bytes for
/// one either way.
enum class FloatStorage : std::uint8_t { Float32, Float16 };

/// Work is queued, and runs in order. One thread uses a device at a time, and may lock it again.
class Accelerator : public std::enable_shared_from_this<Accelerator> {
 public:
  Accelerator() = default;
  Accelerator(const Accelerator&) = delete;
  Accelerator& operator=(const Accelerator&) = delete;
  virtual ~Accelerator() = default;

  /// As profiles and ONNX Runtime's API name its kind: "opencl".
  [[nodiscard]] virtual std::string_view kind() const = 0;

  virtual void lock() = 0;
  virtual void unlock() noexcept = 0;

  /// The memory may be let go of on any thread, even while queued work still uses it.
  virtual std::shared_ptr<std::byte> allocate(Index bytes,
                                              FloatStorage floats = FloatStorage::Float32) = 0;

  /// One side is this device's. The host's side is finished with when this returns.
  virtual void copy(const Transfer& transfer) = 0;

  /// Starts the work that is queued. If a kernel among it checks its data, this waits, and throws
  /// what that found.
  virtual void submit() = 0;

  /// The seconds that the device takes over what `enqueue` gives it.
  virtual double time(const std::function<void()>& enqueue) = 0;
};

/// No system gives a program an address with this bit set.
inline constexpr std::uint64_t kDeviceBit = std::uint64_t{1} << 55U;

inline bool is_on_device(const void* address) {
  return (reinterpret_cast<std::uintptr_t>(address) & kDeviceBit) != 0;
}

/// What lies at a device's address.
struct DevicePlace {
  Accelerator* device = nullptr;
  void* buffer = nullptr;  // the device's own handle
  Index size = 0;
  FloatStorage floats = FloatStorage::Float32;
  Index offset = 0;
};

/// Gives a buffer of up to 2 GiB its addresses, and returns the first.
std::byte* assign_addresses(const DevicePlace& buffer);
void withdraw_addresses(const std::byte* first) noexcept;

/// Throws if the buffer has been freed.
DevicePlace locate(const void* address);

/// Null for the host's memory.
inline Accelerator* device_at(const void* address) {
  return is_on_device(address) ? locate(address).device : nullptr;
}

}  // namespace redshank
