// Operators that cannot be planned: their outputs' shapes depend on data, or they make strings, or
// they take or give values that are not tensors.
#pragma once

#include <span>
#include <string_view>

#include "ops/operator.h"

namespace redshank::ops {

/// A node's body, ready to run. The runtime implements this.
class Subgraph {
 public:
  Subgraph() = default;
  Subgraph(const Subgraph&) = delete;
  Subgraph& operator=(const Subgraph&) = delete;
  virtual ~Subgraph() = default;

  /// `inputs` are all of the body's, captures included. The outputs may be strided, and may share
  /// memory with the inputs or the model.
  virtual void run(std::span<const Value> inputs, std::span<Value> outputs) = 0;
};

/// What compute is given.
struct Invocation {
  std::span<const Value> inputs;  // as they came; empty where one is left out
  std::span<Value> outputs;       // one for each of the node's
  Crew& crew;
  std::span<Subgraph* const> bodies;  // in order of their attributes' names

  /// Input i, dense and aligned, or an empty handle if it is left out.
  [[nodiscard]] Tensor tensor(std::size_t i) const;

  /// Sets output i, if the node has one. It may share memory with an input, and so may the
  /// characters of a new tensor of strings.
  void output(std::size_t i, Value value) const {
    if (i < outputs.size()) outputs[i] = std::move(value);
  }
};

/// An operator that runs between planned segments, and is never folded.
///
/// Its shape rule runs before each compute, on numbers, and so checks the inputs. It gives unknown
/// dimensions for what depends on data.
class DataDependentOperator : public Operator {
 public:
  void infer(Inference& /*in*/) const override {}
  virtual void compute(const Invocation& call) const = 0;

 private:
  Step bind(Binding& /*binding*/) const final { return {}; }
};

}  // namespace redshank::ops
