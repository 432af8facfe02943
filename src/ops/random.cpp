// Operators that draw random numbers, and Dropout, which does so only in training.

#include "compute/random.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "compute/convert.h"
#include "ops/composite.h"
#include "ops/data_dependent.h"
#include "ops/registry.h"
#include "ops/seeds.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::RandomStream;

compute::Numbers numbers_of(const Tensor& dense) {
  return {dense.type(), dense.data(), dense.size()};
}

/// T is the type of the attribute.
template <typename T>
std::uint64_t seed_of(const Setup& setup) {
  if (const T* const seed = setup.attributes().find<T>("seed")) {
    if constexpr (std::is_integral_v<T>) {
      return *seed;
    } else {
      return std::bit_cast<std::uint32_t>(*seed);
    }
  }
  return next_default_seed();
}

/// Each run has a stream of its own, which depends on the seed and on how many came before it.
class RandomOperator : public DataDependentOperator {
 protected:
  explicit RandomOperator(std::uint64_t seed) : seed_(seed) {}

  [[nodiscard]] RandomStream next_stream() const {
    return {seed_, runs_.fetch_add(1, std::memory_order_relaxed)};
  }

 private:
  std::uint64_t seed_;
  mutable std::atomic<std::uint64_t> runs_ = 0;
};

enum class Distribution { Normal, Uniform };

/// RandomNormal and RandomUniform, and the forms that take their shape from an input.
class RandomTensor final : public RandomOperator {
 public:
  RandomTensor(Setup& setup, Distribution distribution)
      : RandomOperator(seed_of<float>(setup)),
        is_normal_(distribution == Distribution::Normal),
        first_(setup.attributes().get<float>(is_normal_ ? "mean" : "low", 0)),
        second_(setup.attributes().get<float>(is_normal_ ? "scale" : "high", 1)),
        type_(setup.type_attribute("dtype", kAnyFloats,
                                   setup.has_input(0) ? setup.type(0) : ElementType::Float32)) {
    if (!setup.has_input(0)) shape_ = setup.attributes().get<Integers>("shape");
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.output(0, in.has_input(0) ? in.shape(0) : to_shape(shape_));
  }

  void compute(const Invocation& call) const override {
    const Tensor out = call.inputs.empty()
                           ? Tensor::allocate(type_, shape_)
                           : Tensor::allocate(type_, call.inputs[0].tensor().shape());
    const auto draw = is_normal_ ? compute::draw_normal : compute::draw_uniform;
    draw(next_stream(), first_, second_, numbers_of(out), call.crew);
    call.output(0, out);
  }

 private:
  bool is_normal_;
  float first_;  // of the distribution's parameters
  float second_;
  ElementType type_;
  Integers shape_;
};

class Bernoulli final : public RandomOperator {
 public:
  explicit Bernoulli(Setup& setup)
      : RandomOperator(seed_of<float>(setup)),
        type_(setup.type_attribute("dtype", {kNumbers, kNarrowFloats, ElementType::Bool},
                                   setup.type(0, kAnyFloats))) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override { in.output(0, in.shape(0)); }

  void compute(const Invocation& call) const override {
    const Tensor probabilities = call.tensor(0);
    const Tensor out = Tensor::allocate(type_, probabilities.shape());
    compute::draw_bernoulli(next_stream(), numbers_of(probabilities), numbers_of(out), call.crew);
    call.output(0, out);
  }

 private:
  ElementType type_;
};

class Multinomial final : public RandomOperator {
 public:
  explicit Multinomial(Setup& setup)
      : RandomOperator(seed_of<float>(setup)),
        samples_(setup.attributes().get<Index>("sample_size", 1)),
        type_(setup.type_attribute("dtype", kIndices, ElementType::Int32)) {
    if (samples_ < 0) fail(ErrorCode::InvalidGraph, "has the negative sample_size {}.", samples_);
    setup.type(0, kAnyFloats);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 2);
    in.output(0, {in.shape(0)[0], samples_});
  }

  void compute(const Invocation& call) const override {
    const Tensor logits = call.tensor(0);
    const Index rows = logits.shape()[0];
    const Tensor out = Tensor::allocate(type_, Extents{rows, samples_});
    compute::draw_classes(next_stream(), rows, numbers_of(logits), numbers_of(out), call.crew);
    call.output(0, out);
  }

 private:
  Index samples_;
  ElementType type_;
};

constexpr TypeSet kDropoutTypes{kAnyFloats, kFloat8s};

/// A Dropout that may be in training mode. It has both outputs.
class TrainingDropout final : public RandomOperator {
 public:
  explicit TrainingDropout(Setup& setup) : RandomOperator(seed_of<Index>(setup)) {
    setup.output(0, setup.type(0, kDropoutTypes));
    setup.output(1, ElementType::Bool);
  }

  void infer(Inference& in) const override {
    for (const std::size_t i : {1, 2}) in.require_single(i);
    in.output(0, in.shape(0));
    in.output(1, in.shape(0));
  }

  void compute(const Invocation& call) const override {
    const double ratio = value_of(call.tensor(2)) != 0 ? value_of(call.tensor(1)) : 0;
    if (std::isnan(ratio) || ratio < 0 || ratio >= 1)
      fail(ErrorCode::InvalidArgument, "needs a ratio of at least 0 and below 1, not {}.", ratio);

    const Tensor in = call.tensor(0);
    const Tensor out = ratio == 0 ? in : Tensor::allocate(in.type(), in.shape());
    const Tensor mask = Tensor::allocate(ElementType::Bool, in.shape());
    if (ratio == 0) {
      std::ranges::fill(mask.elements<bool>(), true);
    } else {
      compute::drop_out(next_stream(), ratio, numbers_of(in), numbers_of(out),
                        mask.elements<bool>().data(), call.crew);
    }
    call.output(0, out);
    call.output(1, mask);
  }

 private:
  static double value_of(const Tensor& single) {
    double value = 0;
    compute::convert(single.type(), single.data(), ElementType::Float64, &value, 1);
    return value;
  }
};

class Dropout final : public CompositeOperator {
 public:
  explicit Dropout(Setup& setup)
      : mask_type_(setup.opset() < 10 ? setup.type(0) : ElementType::Bool) {
    setup.check_types({1}, kDropoutTypes);
    setup.check_types({2}, ElementType::Bool);
    setup.output(0, setup.type(0, kDropoutTypes));
    setup.output(1, mask_type_);
  }

  void expand(Expansion& parts) const override {
    Edge* const x = parts.input(0);
    if (may_train(parts.input(2))) {
      Edge* const ratio =
          parts.input(1) != nullptr ? parts.input(1) : parts.scalar(0.5, ElementType::Float32);
      const std::vector<Edge*> results = parts.add_internal(
          "TrainingDropout", {x, ratio, parts.input(2)}, parts.node().attributes, 2);
      parts.output(0, results[0]);
      parts.output(1, parts.cast(results[1], mask_type_));
      return;
    }

    parts.output(0, parts.add("Identity", {x}));
    if (parts.has_output(1))
      parts.output(1, parts.add("Expand", {parts.scalar(1, mask_type_), parts.add("Shape", {x})}));
  }

 private:
  static bool may_train(const Edge* mode) {
    if (mode == nullptr) return false;
    return !mode->constant || mode->constant.size() != 1 || read_integers(mode->constant)[0] != 0;
  }

  ElementType mask_type_;
};

/// Before opset 7, an attribute gives the mode, and the default is training.
void move_mode_to_input(Graph& graph, Node& node) {
  if (node.opset >= 7 || node.attributes.flag("is_test")) return;
  move_attribute_to_input(graph, node, "ratio", 1);
  graph.set_input(node, 2, graph.add_constant("training_mode", scalar_of(true)));
}

constexpr std::string_view kSeedNote =
    "With a seed, each run draws anew and every session draws the same sequence, but not ONNX "
    "Runtime's.";

constexpr Definition drawing(std::string_view name, Factory factory, Arity inputs) {
  return {.name = name,
          .make = factory,
          .inputs = inputs,
          .widening = Widening::Never,
          .is_random = true,
          .note = kSeedNote};
}

constexpr Definition kOperators[] = {
    drawing("Bernoulli", make<Bernoulli>, 1),
    drawing("Multinomial", make<Multinomial>, 1),
    drawing("RandomNormal", make<RandomTensor, Distribution::Normal>, 0),
    drawing("RandomNormalLike", make<RandomTensor, Distribution::Normal>, 1),
    drawing("RandomUniform", make<RandomTensor, Distribution::Uniform>, 0),
    drawing("RandomUniformLike", make<RandomTensor, Distribution::Uniform>, 1),

    {.name = "Dropout",
     .make = make<Dropout>,
     .inputs = {1, 3},
     .outputs = {1, 2},
     .upgrade = move_mode_to_input,
     .is_random = true,
     .note = kSeedNote},
    {.name = "TrainingDropout",
     .make = make<TrainingDropout>,
     .inputs = 3,
     .outputs = 2,
     .domain = kInternalDomain,
     .is_random = true},
};

}  // namespace

std::span<const Definition> random_operators() { return kOperators; }

}  // namespace redshank::ops
