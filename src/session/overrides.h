// Runs that replace an initializer.
//
// A session compiles its initializers as constants, since hardly any is ever replaced. The first
// run that does replace one compiles the graph again, with all that may be replaced as inputs.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/abandonable_mutex.h"
#include "base/leaf_mutex.h"
#include "formats/model.h"
#include "redshank/session.h"
#include "runtime/program.h"
#include "session/signature.h"

namespace redshank {

class Overrides {
 public:
  Overrides(formats::OverridableGraph model, bool optimize, runtime::ProgramOptions options);

  /// The model's inputs, and then its overridable initializers.
  [[nodiscard]] std::span<const ValueInfo> inputs() const { return inputs_.infos(); }
  [[nodiscard]] std::span<const ValueInfo> initializers() const {
    return inputs().last(initializers_.size());
  }

  /// Whether any of `given` is an initializer.
  [[nodiscard]] bool any_in(std::span<const NamedValue> given) const;

  /// The arguments of program(): the given values, and the initializers that they leave alone.
  [[nodiscard]] std::vector<Value> arrange(std::span<const NamedValue> given) const;

  /// Any number of threads may call this at once.
  [[nodiscard]] const runtime::Program& program();

  /// The same, or null if it has yet to be compiled.
  [[nodiscard]] const runtime::Program* compiled() const;

 private:
  Ports inputs_;
  std::vector<Value> initializers_;
  std::size_t constant_bytes_;
  bool optimize_;
  runtime::ProgramOptions options_;

  // A copy is compiled, so that this is still whole after a failure, or in a child that is forked
  // meanwhile. The program then takes its place.
  std::unique_ptr<const Graph> graph_;
  std::unique_ptr<const runtime::Program> program_;
  AbandonableMutex compiling_;
  mutable LeafMutex mutex_;
};

}  // namespace redshank
