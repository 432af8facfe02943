#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "base/budget.h"
#include "base/host_threads.h"
#include "compute/weight_store.h"
#include "graph/graph.h"
#include "ops/liberties.h"
#include "redshank/value.h"
#include "runtime/backend.h"
#include "runtime/profile.h"

namespace redshank::runtime {

struct ProgramOptions {
  int threads = 1;
  ops::Liberties liberties{};
  std::shared_ptr<ThreadPool> pool{};  // null for the process's
  std::shared_ptr<Budget> budget{};
  std::shared_ptr<Backend> backend{};  // null if all runs on the CPU
};

struct RunControl {
  /// Polled between steps. Once it is true, the run throws.
  const std::atomic<bool>* terminate = nullptr;
  /// If set, the run binds afresh and is timed step by step.
  Profile* profile = nullptr;
  /// The positions of the outputs that are to be given in the device's memory, if there is one.
  std::span<const std::size_t> device_outputs{};
};

/// A graph, ready to run. Any number of threads may run it at once.
class Program {
 public:
  /// Packs the weights of a compiled graph into `store`. Afterwards nothing reads the memory that
  /// the graph's constants had mapped or borrowed.
  Program(Graph graph, std::shared_ptr<compute::WeightStore> store, const ProgramOptions& options);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// `inputs` are the graph's, in order, and already checked against their edges' types and shapes.
  /// They may have any strides and alignment, and be on any device. An optional that holds nothing
  /// is empty.
  ///
  /// `outputs` has an entry for each of the graph's. An empty one is filled with a new dense
  /// value. Any other is a tensor that is written to, and may be strided or overlap an input; if
  /// its type or shape is wrong, the run throws an error that calls it by its entry in
  /// `output_names`.
  void run(std::span<const Value> inputs, std::span<Value> outputs,
           std::span<const std::string> output_names, const RunControl& control) const;

  /// Null if all runs on the CPU.
  [[nodiscard]] Accelerator* device() const;

  /// Counts a run that another program has made in this one's place. Idle memory ages by runs.
  void age() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace redshank::runtime
