// Choosing tile and group sizes. A run only looks its choices up: the search is a command of its
// own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gpu/context.h"
#include "gpu/tuning_result.h"

namespace redshank::gpu {

/// A launch that has a choice of sizes.
struct Tunable {
  /// The same for all launches that should share a choice.
  std::string problem;

  /// All that the device's limits allow. The first is for a problem that has not been tuned.
  std::vector<Choice> candidates;

  /// Queues the work, with its output moved to the given address. The output is none of its inputs.
  std::function<void(const Choice&, void* output)> run;
  void* output;
  Index output_floats;  // from the first that is written to the last
};

void run_tuned(Context& context, const Tunable& tunable);

/// While it lasts, it holds the device, and searches each problem that is met for the first time.
/// It does so on the operands at hand, into an output of its own.
class Tuner {
 public:
  using Listener = std::function<void(const TuningResult&)>;

  Tuner(Context& context, Listener listener);
  Tuner(const Tuner&) = delete;
  Tuner& operator=(const Tuner&) = delete;
  ~Tuner();

  void search(const Tunable& tunable);

  /// Stores the winners, and gives the file.
  [[nodiscard]] std::filesystem::path save() const {
    return context_.cache().add_choices(winners_);
  }

 private:
  Context& context_;
  std::scoped_lock<Context> lock_;
  Listener listener_;
  Choices winners_;
};

}  // namespace redshank::gpu
