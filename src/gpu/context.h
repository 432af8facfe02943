// A device in use: its lock, its memory, its programs, and the faults that its kernels report.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/accelerator.h"
#include "base/leaf_mutex.h"
#include "gpu/cache.h"
#include "gpu/driver.h"
#include "gpu/launch.h"

namespace redshank::gpu {

class Tuner;

/// It must be held by a shared pointer. Its methods lock it, but for those that only describe it.
class Context : public Accelerator {
 public:
  struct Settings {
    std::filesystem::path cache_root{};
    /// Each that is not zero lowers the device's own.
    Limits limits{};
  };

  Context(std::unique_ptr<Driver> driver, const Settings& settings);
  ~Context() override;

  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] const Limits& limits() const { return description_.limits; }
  [[nodiscard]] const Cache& cache() const { return cache_; }

  /// The threads in a group, unless a kernel has its own reasons. It is a power of two.
  [[nodiscard]] Index usual_threads() const;

  /// False once the device has failed, and in a forked child.
  [[nodiscard]] bool is_usable() const;

  [[nodiscard]] std::string_view kind() const override;
  void lock() override;
  void unlock() noexcept override;
  std::shared_ptr<std::byte> allocate(Index bytes,
                                      FloatStorage floats = FloatStorage::Float32) override;
  void copy(const Transfer& transfer) override;
  void submit() override;
  double time(const std::function<void()>& enqueue) override;

  /// Waits for all the work so far, and throws if any of it failed.
  void wait();

  // Bytes as they are, to and from memory that does not store float16.
  void write(void* to, std::span<const std::byte> bytes);
  void read(const void* from, std::span<std::byte> bytes);

  /// New memory that holds a copy of the host's bytes.
  std::shared_ptr<std::byte> upload(std::span<const std::byte> bytes);

  /// Queues `groups` groups of `threads` threads each.
  void run(Launch launch, Index groups, Index threads);

  /// Queues a thread for each of `items`, and passes that number as well.
  void run_items(Launch launch, Index items, Index threads);

  /// Lets a kernel call REPORT(check, low, high, extent) for an index that is out of range. The
  /// error then names `subject`.
  void check_indices(Launch& launch, std::string subject);

  /// Throws unless the API is OpenCL. The lock must be held while the result is used.
  [[nodiscard]] OpenClDriver& opencl();

  /// Gives an application's OpenCL buffer addresses, and retains it while they are held.
  std::shared_ptr<std::byte> adopt(void* buffer);

  // The lock guards these two.
  Choices choices;
  Tuner* tuner = nullptr;  // set only while a model is being tuned

 private:
  struct Allocation {
    Driver::Handle handle;
    Index bytes;
  };

  Allocation take_buffer(Index bytes);
  void give_back(Allocation allocation) noexcept;
  void free_idle_buffers(Index kept_bytes) noexcept;
  [[nodiscard]] DevicePlace own_place(const void* address) const;

  Driver::Handle program_for(const Launch& launch);
  void clear_faults();
  void throw_faults();

  /// Runs an action that waits for the device. If that fails, nothing on it can be trusted again.
  void await(const std::function<void()>& action);

  std::unique_ptr<Driver> driver_;
  Description description_;
  Cache cache_;
  int process_;

  std::recursive_mutex mutex_;
  int depth_ = 0;
  std::string failure_;
  std::atomic<bool> has_failed_ = false;

  Index allocated_bytes_ = 0;  // idle ones included
  LeafMutex idle_mutex_;       // Memory is let go of without the lock.
  std::multimap<Index, Driver::Handle> idle_;
  Index idle_bytes_ = 0;

  std::unordered_map<std::string, Driver::Handle> programs_;

  Driver::Handle fault_buffer_ = nullptr;
  std::byte* fault_address_ = nullptr;
  bool may_have_fault_ = true;
  std::vector<std::string> subjects_;  // of the checks since the last look, numbered from one
};

}  // namespace redshank::gpu
