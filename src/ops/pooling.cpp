// Operators that reduce each channel of an image, over a sliding window or as a whole.

#include "compute/pool.h"
#include "ops/lines.h"
#include "ops/registry.h"
#include "ops/window.h"

namespace redshank::ops {
namespace {

using compute::PoolKind;
using compute::ReduceKind;

class Pool final : public Operator {
 public:
  Pool(Setup& setup, PoolKind kind)
      : window_(setup.attributes()),
        taps_(to_shape(setup.attributes().get<Integers>("kernel_shape"))),
        kind_(kind),
        type_(setup.type(0, kind == PoolKind::Max
                                ? TypeSet{kFloats, ElementType::Int8, ElementType::UInt8}
                                : kFloats)) {
    if (taps_.empty()) fail(ErrorCode::InvalidGraph, "has an empty kernel_shape.");
    if (setup.has_output(1))
      fail(ErrorCode::NotImplemented, "is not implemented with the Indices output.");
    if (kind == PoolKind::Average && setup.attributes().flag("count_include_pad")) {
      kind_ = PoolKind::AverageWithPadding;
    }
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, taps_.size() + 2);
    Shape shape(in.shape(0).slice(0, 2));
    shape.append(window_.output_shape(in.shape(0).slice(2), taps_));
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const Extents shape = binding.input_shape(0);
    const AxisOrder order = channels_last(shape.size());
    const compute::Pool pool{.kind = kind_,
                             .type = type_,
                             .window = window_.window(shape.slice(2), window_.kernel_shape()),
                             .images = shape[0],
                             .channels = shape[1],
                             .input_stride = binding.input_rows(0, order),
                             .output_stride = binding.output_rows(0, order)};

    binding.describe(
        "pool", static_cast<double>(checked_product(binding.output_shape(0))) * pool.window.taps());
    return [pool](const Call& call) { pool(call.inputs[0], call.outputs[0], call.crew); };
  }

 private:
  WindowAttributes window_;
  Shape taps_;
  PoolKind kind_;
  ElementType type_;
};

class GlobalPool final : public Operator {
 public:
  GlobalPool(Setup& setup, ReduceKind kind) : kind_(kind), type_(setup.type(0, kFloats)) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 2, kAnyRank);
    Shape shape(in.shape(0).slice(0, 2));
    shape.resize(in.rank(0), 1);
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    return bind_reduce(binding, kind_, type_, axes_from(2, binding.input(0).rank()));
  }

 private:
  ReduceKind kind_;
  ElementType type_;
};

constexpr Definition kOperators[] = {
    {.name = "AveragePool", .make = make<Pool, PoolKind::Average>},
    {.name = "GlobalAveragePool", .make = make<GlobalPool, ReduceKind::Mean>},
    {.name = "GlobalMaxPool", .make = make<GlobalPool, ReduceKind::Max>},
    {.name = "MaxPool", .make = make<Pool, PoolKind::Max>, .outputs = {1, 2}},
};

}  // namespace

std::span<const Definition> pooling_operators() { return kOperators; }

}  // namespace redshank::ops
