#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/binder.h"
#include "runtime/program.h"

namespace redshank::runtime {

class Stopwatch;

/// All that one run at a time needs: an arena, a crew, and the schedules of recent shapes.
class Workspace {
 public:
  Workspace(const Plan& plan, int threads, std::shared_ptr<BufferPool> pool);

  /// As Program::run.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
           std::span<const std::string> output_names, const RunControl& control);

 private:
  void accept(std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  void run_planned(std::size_t index, const RunControl& control, Stopwatch* stopwatch);
  void run_data_dependent(const Segment& segment, Stopwatch* stopwatch);
  void deliver(std::span<Tensor> outputs, std::span<const std::string> output_names);
  void let_go();

  Schedule& schedule_for(std::size_t index);
  void run_task(const Schedule& schedule, const Task& task);

  const Plan& plan_;
  std::shared_ptr<BufferPool> pool_;
  Crew crew_;
  Binder binder_;
  Arena arena_;
  std::vector<std::vector<Schedule>> schedules_;  // of each segment, most recent first

  std::vector<Tensor>
      held_;  // by value: what has crossed, or is to be written across, a segment's edge
  std::vector<Index> key_;
  std::vector<std::intptr_t> bases_;
  std::vector<void*> pointers_;
};

}  // namespace redshank::runtime
