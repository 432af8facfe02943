// Operators that reduce each channel of an image, over a sliding window or as a whole, and one
// that undoes that.

#include "ops/pooling.h"

#include <cmath>

#include "compute/copy.h"
#include "ops/lines.h"
#include "ops/quantize.h"
#include "ops/registry.h"
#include "ops/window.h"

namespace redshank::ops {
namespace {

using compute::PoolKind;
using compute::ReduceKind;

Shape read_taps(const Setup& setup) {
  Shape taps = to_shape(setup.attributes().get<Integers>("kernel_shape"));
  if (taps.empty()) fail(ErrorCode::InvalidGraph, "has an empty kernel_shape.");
  return taps;
}

/// The step that runs `pool`, given all of it but what depends on the batch and the channels.
Step bind_pool(Binding& binding, compute::Pool pool) {
  const Extents& shape = binding.output_shape(0);
  const AxisOrder order = channels_last(shape.size());
  pool.images = shape[0];
  pool.channels = shape[1];
  pool.input_stride = binding.input_rows(0, order);
  pool.output_stride = binding.output_rows(0, order);
  if (binding.has_output(1)) binding.dense_output(1, order);

  binding.describe("pool", static_cast<double>(checked_product(shape)) * pool.taps());
  return [pool = std::move(pool)](const Call& call) {
    pool(call.inputs[0], call.outputs[0], call.output<Index>(1), call.crew);
  };
}

/// The pool of a standard operator, or of an internal one that averages bytes.
compute::Pool read_form(Setup& setup, PoolKind kind) {
  compute::Pool form{.kind = kind, .column_major = setup.attributes().flag("storage_order")};
  if (kind == PoolKind::Average && setup.attributes().flag("count_include_pad"))
    form.kind = PoolKind::AverageWithPadding;
  if (kind == PoolKind::Norm) form.power = read_power(setup.node());

  if (setup.node().domain == kInternalDomain) {
    form.type = setup.type(0, kByteCodes);
    form.input_coding = read_coding(setup.node(), "a");
    form.output_coding = read_coding(setup.node(), "y");
    setup.output(0, type_of(form.output_coding));
  } else {
    form.type = setup.type(0, kind == PoolKind::Max ? TypeSet{kFloats, kByteCodes} : kFloats);
    setup.output(0, form.type);
  }
  return form;
}

class Pool final : public Operator {
 public:
  Pool(Setup& setup, PoolKind kind)
      : window_(setup.attributes()), taps_(read_taps(setup)), form_(read_form(setup, kind)) {
    setup.output(1, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, taps_.size() + 2);
    Shape shape(in.shape(0).slice(0, 2));
    shape.append(window_.output_shape(in.shape(0).slice(2), taps_));
    in.output(0, shape);
    in.output(1, shape);
  }

  Step bind(Binding& binding) const override { return bind_pool(binding, geometry(binding)); }

  [[nodiscard]] compute::Pool geometry(const Binding& binding) const {
    compute::Pool pool = form_;
    pool.axes = window_.axes(binding.input_shape(0).slice(2), window_.kernel_shape());
    return pool;
  }

 private:
  WindowAttributes window_;
  Shape taps_;
  compute::Pool form_;
};

/// Pools each channel of an image as a whole.
class GlobalPool : public Operator {
 public:
  void infer(Inference& in) const final {
    in.require_rank(0, 2, kAnyRank);
    Shape shape(in.shape(0).slice(0, 2));
    shape.resize(in.rank(0), 1);
    in.output(0, shape);
  }
};

class GlobalReduction final : public GlobalPool {
 public:
  GlobalReduction(Setup& setup, ReduceKind kind) : kind_(kind), type_(setup.type(0, kFloats)) {
    setup.output(0, type_);
  }

  Step bind(Binding& binding) const override {
    return bind_reduce(binding, kind_, type_, axes_from(2, binding.input(0).rank()));
  }

 private:
  ReduceKind kind_;
  ElementType type_;
};

/// For what is not a reduction: one window over the image's pixels in a line.
class GlobalWindow final : public GlobalPool {
 public:
  GlobalWindow(Setup& setup, PoolKind kind) : form_(read_form(setup, kind)) {}

  Step bind(Binding& binding) const override { return bind_pool(binding, geometry(binding)); }

  [[nodiscard]] compute::Pool geometry(const Binding& binding) const {
    const Index pixels = checked_product(binding.input_shape(0).slice(2));
    compute::Pool pool = form_;
    pool.axes = {{.input = pixels, .taps = pixels}};
    return pool;
  }

 private:
  compute::Pool form_;
};

std::unique_ptr<Operator> make_global_norm(Setup& setup) {
  const double power = read_power(setup.node());
  if (power == 1) return make<GlobalReduction, ReduceKind::L1>(setup);
  if (power == 2) return make<GlobalReduction, ReduceKind::L2>(setup);
  return make<GlobalWindow, PoolKind::Norm>(setup);
}

class MaxUnpool final : public Operator {
 public:
  explicit MaxUnpool(Setup& setup)
      : window_(setup.attributes()),
        taps_(read_taps(setup)),
        element_size_(size_of(setup.type(0, kAnyFloats))) {
    setup.type(kPlaces, ElementType::Int64);
    setup.shape_input(kShape);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    const std::size_t rank = taps_.size() + 2;
    in.require_rank(0, rank);
    in.require_shape(kPlaces, in.shape(0));
    in.require_shape(kShape, {static_cast<Index>(rank)});

    Shape shape(in.shape(0).slice(0, 2));
    shape.append(window_.transposed_output_shape(in.shape(0).slice(2), taps_));
    if (in.has_input(kShape)) shape = in.elements(kShape).value_or(Shape(rank, Dim::unknown()));
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    binding.dense_input(0);
    const Index count = binding.dense_input(kPlaces).size();
    const Index size = binding.dense_output(0).size();
    const compute::Copy fill({size}, {0}, {1}, element_size_);

    return [this, count, size, fill](const Call& call) {
      static constexpr std::uint64_t kZero = 0;  // in every type
      fill(&kZero, call.outputs[0], call.crew);

      // Overlapping windows name a place more than once, so one thread writes them all.
      visit_unsigned(element_size_, [&]<typename T>(std::type_identity<T>) {
        const T* const values = call.input<T>(0);
        const auto* const places = call.input<Index>(kPlaces);
        T* const out = call.output<T>(0);
        for (Index i = 0; i < count; ++i) {
          const Index place = places[i];
          if (place < 0 || place >= size) {
            fail(ErrorCode::InvalidArgument, "has the index {}, but its output has {} elements.",
                 place, size);
          }
          out[place] = values[i];
        }
      });
    };
  }

 private:
  static constexpr std::size_t kPlaces = 1;
  static constexpr std::size_t kShape = 2;

  WindowAttributes window_;
  Shape taps_;
  std::size_t element_size_;
};

constexpr Definition kOperators[] = {
    {.name = "AveragePool",
     .make = make<Pool, PoolKind::Average>,
     .note = "With `ceil_mode`, what hangs over the end of the padding never counts towards an "
             "average. A window that covers no pixel gives 0."},
    {.name = "GlobalAveragePool", .make = make<GlobalReduction, ReduceKind::Mean>},
    {.name = "GlobalLpPool", .make = make_global_norm},
    {.name = "GlobalMaxPool", .make = make<GlobalReduction, ReduceKind::Max>},
    {.name = "LpPool", .make = make<Pool, PoolKind::Norm>},
    {.name = "MaxPool",
     .make = make<Pool, PoolKind::Max>,
     .outputs = {1, 2},
     .note = "NaN passes through. A window that covers no pixel gives the type's lowest finite "
             "value, and the index -1."},
    {.name = "MaxUnpool", .make = make<MaxUnpool>, .inputs = {2, 3}},
    {.name = "QuantizedAveragePool",
     .make = make<Pool, PoolKind::Average>,
     .domain = kInternalDomain},
    {.name = "QuantizedGlobalAveragePool",
     .make = make<GlobalWindow, PoolKind::Average>,
     .domain = kInternalDomain},
};

}  // namespace

double read_power(const Node& node) {
  const double power = node.opset < 2 ? node.attributes.get<float>("p", 2)
                                      : static_cast<double>(node.attributes.get<Index>("p", 2));
  if (power <= 0 || !std::isfinite(power))
    fail(ErrorCode::InvalidGraph, "has p {}, but needs a positive number.", power);
  return power;
}

compute::Pool pool_geometry(const Operator& pool, const Binding& binding) {
  const auto* const global = dynamic_cast<const GlobalWindow*>(&pool);
  return global != nullptr ? global->geometry(binding)
                           : dynamic_cast<const Pool&>(pool).geometry(binding);
}

std::span<const Definition> pooling_operators() { return kOperators; }

}  // namespace redshank::ops
