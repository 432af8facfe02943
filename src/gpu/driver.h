// The little that Redshank needs of a GPU's API. Libraries are opened at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/index.h"

namespace redshank::gpu {

enum class Api : std::uint8_t { OpenCl, Gles };

struct Limits {
  Index threads = 0;      // in a group
  Index local_bytes = 0;  // for a group
  Index buffers = 0;      // for a kernel
  Index buffer_bytes = 0;
  Index memory_bytes = 0;
};

struct Description {
  Api api;
  std::string name{};
  std::string driver{};  // with its version
  bool is_software = false;

  /// Whether local memory is quicker than cached global memory.
  bool has_local_memory = false;

  /// Whether a thread's loops are silently ended after some number of turns in all.
  bool cuts_loops = false;
  Limits limits{};

  [[nodiscard]] bool is_like_gpu() const { return !is_software || has_local_memory; }
};

/// Each failure throws, with the API's reason. One thread at a time calls a driver, between enter()
/// and leave().
class Driver {
 public:
  using Handle = void*;

  /// The most groups in a launch that every device takes.
  static constexpr Index kMostGroups = 65535;

  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  [[nodiscard]] virtual Description describe() const = 0;

  virtual void enter() {}
  virtual void leave() noexcept {}

  virtual Handle allocate(Index bytes) = 0;
  virtual void free(Handle buffer) noexcept = 0;

  /// Does not wait for the queue, and is finished with `bytes` when it returns.
  virtual void write(Handle buffer, Index offset, std::span<const std::byte> bytes) = 0;
  virtual void read(Handle buffer, Index offset, std::span<std::byte> bytes) = 0;

  /// A program lasts as long as the driver does.
  virtual Handle build(const std::string& source) = 0;

  /// Empty if the driver has no binary form.
  virtual std::vector<std::byte> binary_of(Handle program) = 0;

  /// Null if the driver refuses the binary.
  virtual Handle restore(std::span<const std::byte> binary) = 0;

  /// The number of words is a multiple of four.
  virtual void launch(Handle program, std::span<const Handle> buffers,
                      std::span<const std::int32_t> words, Index groups, Index threads) = 0;

  virtual void flush() = 0;
  virtual void finish() = 0;

  /// The seconds that the device takes over what `enqueue` gives it. By default that is timed on
  /// the host, and so includes the latency of a launch.
  virtual double time(const std::function<void()>& enqueue);
};

/// What an application shares with Redshank through OpenCL. Handles are OpenCL's own.
class OpenClDriver : public Driver {
 public:
  [[nodiscard]] virtual Handle queue() const = 0;

  /// Retains a buffer, which free() releases, and gives its size.
  virtual Index adopt(Handle buffer) = 0;

  /// Has all later work wait for an event.
  virtual void await(Handle event) = 0;

  /// A new event, which completes with the work so far.
  virtual Handle mark() = 0;

  /// Waits, and gives the bytes to the host until the result is let go of, on any thread.
  virtual std::shared_ptr<void> map(Handle buffer, Index offset, Index bytes) = 0;
};

// Devices are numbered from zero, with GPUs first. If there is none of that number, the error says
// why.
std::unique_ptr<Driver> open_opencl(Index number);
std::unique_ptr<Driver> open_gles(Index number);

/// The device of an application's command queue, which must run in order.
std::unique_ptr<Driver> open_opencl_queue(void* queue);

/// The first of these libraries that opens. It is never closed.
void* open_any_library(std::initializer_list<const char*> names);

}  // namespace redshank::gpu
