#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/executor.h"
#include "runtime/program.h"

namespace redshank::runtime {

/// The same value in dense memory of its own. What is that already is not copied, unless something
/// else holds the value, as `shared` says.
Value detach(const Value& value, bool shared, Crew& crew);

/// All that one run at a time needs. It stands between the caller's memory and the executors'.
class Workspace {
 public:
  /// The addresses [first, last).
  struct Extent {
    std::uintptr_t first;
    std::uintptr_t last;
    std::size_t position;  // among a run's inputs and then its outputs

    auto operator<=>(const Extent&) const = default;
  };

  Workspace(const Plan& plan, const ProgramOptions& options, std::shared_ptr<BufferPool> pool);

  /// As Program::run.
  void run(std::span<const Value> inputs, std::span<Value> outputs,
           std::span<const std::string> output_names, const RunControl& control);

  /// Follows every run, even one that has failed, and gives its RunContext::turnover.
  std::size_t age();

 private:
  void accept_inputs(std::span<const Value> inputs);
  void accept_outputs(std::span<const Value> inputs, std::span<const Value> outputs);
  void deliver(std::span<Value> outputs, std::span<const std::string> output_names,
               std::span<const std::size_t> device_outputs);
  Value hand_over(ValueId id, bool on_device);

  const Plan& plan_;
  RunContext context_;
  Executor executor_;
  std::vector<Extent> extents_;
};

}  // namespace redshank::runtime
