#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/binder.h"

namespace redshank::runtime {

class Interrupt;
class Stopwatch;

/// About how much memory a value takes, found without a look at its parts.
std::size_t rough_bytes(const Value& value);

/// What the executors of a graph and of its bodies share during a run.
struct RunContext {
  Crew crew;
  std::shared_ptr<BufferPool> pool;
  const std::atomic<bool>* terminate = nullptr;
  const Interrupt* interrupt = nullptr;
  Stopwatch* stopwatch = nullptr;

  /// The arenas that the run has used and the rough_bytes() of all that it has held.
  std::size_t turnover = 0;
};

/// Walks the segments of one plan. It has an arena, and the schedules of recent shapes.
class Executor final : public ops::Subgraph {
 public:
  Executor(const Plan& plan, RunContext& context);

  /// What has crossed the edge of a segment. A tensor that is put here for a value that has yet to
  /// be computed is written to, if it fits.
  Value& held(ValueId id) { return held_[id]; }

  /// Holds a value, or a copy of it if it is a tensor that is not aligned.
  void hold(ValueId id, Value value);

  /// Computes the plan's outputs from the inputs that are held. If it throws, it holds
  /// nothing.
  void execute();

  /// Lets go of the inputs and the outputs.
  void finish();

  /// Marks the end of a run of the whole model, for this arena and those of the bodies.
  void age();

  /// Frees its arena and those of its bodies.
  void free_arenas();

  void run(std::span<const Value> inputs, std::span<Value> outputs) override;

 private:
  void accept_outputs(std::span<const Value> outputs);
  void poll() const;
  void run_planned(std::size_t index);
  void find_bases(const Segment& segment, const Schedule& schedule);
  Schedule& schedule_for(std::size_t index);
  void run_task(const Schedule& schedule, const Task& task);

  void run_data_dependent(std::size_t index);
  void keep_result(ValueId id, Value result);

  /// A value in the host's memory.
  [[nodiscard]] Value value_of(ValueId id) const;

  const Plan& plan_;
  RunContext& context_;
  Binder binder_;
  Arena arena_;
  DeviceArena device_arena_;
  DeviceArena float16_arena_;

  // Of each segment.
  std::vector<std::vector<Schedule>> schedules_;  // most recent first
  std::vector<std::vector<std::unique_ptr<Executor>>> bodies_;

  /// The outputs of the operation that this is a body of. If that passes them on as this plan's, as
  /// a branch does, any tensors that they hold are written to.
  const Value* owners_outputs_ = nullptr;

  std::vector<Value> held_;
  std::vector<Index> key_;
  std::vector<void*> bases_;
  std::vector<void*> pointers_;
};

}  // namespace redshank::runtime
