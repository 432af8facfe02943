// Parallel loops on the process's one pool of worker threads.
//
// A crew is a run's claim on that pool: seat 0 for the caller, and further seats that idle workers
// take. A seated worker stays from loop to loop, so a run costs one wake-up, and leaves once it has
// had nothing to do for a short time. The caller never waits for a worker to arrive, only for tasks
// that have been started, so a busy pool makes a run slower but never stalls it.
//
// Each seat is dealt an equal, contiguous share of a loop's tasks, and takes from the others'
// shares when its own is done. Successive loops over the same rows thus find them in the same
// core's cache.
#pragma once

#include <algorithm>
#include <memory>

#include "base/index.h"

namespace redshank {

class ThreadPool;

class Crew {
 public:
  /// A crew of at most `size` threads, the caller included. One of size 1 starts no thread. Its
  /// workers come from `pool`, if a host has supplied one (see base/host_threads.h).
  explicit Crew(int size = 1, std::shared_ptr<ThreadPool> pool = {});
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  [[nodiscard]] int size() const { return size_; }

  /// Calls task(index, seat) for each index in [0, count). No two tasks run at once in one seat, so
  /// the seat can select scratch memory. If a task throws, the exception reaches the caller after
  /// the others have ended. A loop within a task runs on that task's thread, as seat 0.
  /// One thread at a time may use a crew.
  template <typename Task>
  void for_each(Index count, const Task& task) {
    if (size_ == 1 || count <= 1) {
      for (Index index = 0; index < count; ++index) task(index, 0);
      return;
    }
    run({&task, [](const void* erased, Index index,
                   int seat) { (*static_cast<const Task*>(erased))(index, seat); }},
        count);
  }

  /// Calls task(first, last, seat) on ranges that cover [0, count). Unless there is only one, each
  /// holds at least `grain` items.
  template <typename Task>
  void for_ranges(Index count, Index grain, const Task& task) {
    if (count <= 0) return;
    const Index parts = size_ == 1 ? 1 : task_count(count / std::max<Index>(grain, 1));
    const Index length = count / parts;
    const Index longer = count % parts;
    for_each(parts, [&](Index part, int seat) {
      const Index first = part * length + std::min(part, longer);
      task(first, first + length + (part < longer ? 1 : 0), seat);
    });
  }

  struct Loop {
    const void* task;
    void (*call)(const void* task, Index index, int seat);
  };

  class Seats;

 private:
  /// How many tasks to make of work that would bear `most`: a few for each seat, to even out
  /// delays.
  [[nodiscard]] Index task_count(Index most) const {
    constexpr Index kTasksPerSeat = 8;
    if (most < size_) return std::max<Index>(most, 1);
    return std::min(most / size_, kTasksPerSeat) * size_;
  }

  void run(Loop loop, Index count);

  int size_;
  std::shared_ptr<ThreadPool> host_pool_;
  std::shared_ptr<Seats> seats_;
};

}  // namespace redshank
