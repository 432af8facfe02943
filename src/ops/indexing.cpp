// Operators that read or write the elements that indices choose, and one that finds indices.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "compute/convert.h"
#include "compute/copy.h"
#include "compute/indexed_loop.h"
#include "compute/scalar.h"
#include "ops/data_dependent.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::Addressing;
using compute::IndexedLoop;

// The ways in which input 1 can index input 0. Each gives the shape of what is chosen, if it can
// tell its rank, and the addressing.

/// Each index chooses a whole slice across one axis.
class BySlices {
 public:
  explicit BySlices(const Attributes& attributes) : axis_(attributes.get<Index>("axis", 0)) {}

  [[nodiscard]] std::optional<Shape> shape(const Inference& in) const {
    const std::size_t axis = resolve_axis(axis_, in.rank(0));
    Shape shape(in.shape(0).slice(0, axis));
    shape.append(in.shape(1));
    shape.append(in.shape(0).slice(axis + 1));
    return shape;
  }

  [[nodiscard]] Addressing addressing(const Layout& data, const Layout& indices) const {
    const std::size_t chosen = resolve_axis(axis_, data.rank());
    Addressing addressing;
    addressing.choose(data, chosen);
    for (const Index stride : data.strides.slice(0, chosen)) addressing.add_axis(stride, 0);
    for (const Index stride : indices.strides) addressing.add_axis(0, stride);
    for (const Index stride : data.strides.slice(chosen + 1)) addressing.add_axis(stride, 0);
    return addressing;
  }

 private:
  Index axis_;
};

/// Each index chooses one element: that at its own coordinates, but for one axis.
class ByElements {
 public:
  explicit ByElements(const Attributes& attributes) : axis_(attributes.get<Index>("axis", 0)) {}

  [[nodiscard]] std::optional<Shape> shape(const Inference& in) const {
    const std::size_t chosen = resolve_axis(axis_, in.rank(0));
    in.require_rank(1, in.rank(0));
    for (std::size_t axis = 0; axis < in.rank(0); ++axis) {
      if (axis != chosen && below(in.shape(0)[axis] - in.shape(1)[axis], 0)) {
        fail(ErrorCode::InvalidArgument, "has indices {} that reach past {} on axis {}.",
             in.describe(1), in.describe(0), axis);
      }
    }
    return in.shape(1);
  }

  [[nodiscard]] Addressing addressing(const Layout& data, const Layout& indices) const {
    const std::size_t chosen = resolve_axis(axis_, data.rank());
    Addressing addressing{.data_strides = data.strides, .index_strides = indices.strides};
    addressing.data_strides[chosen] = 0;
    addressing.choose(data, chosen);
    return addressing;
  }

 private:
  Index axis_;
};

/// The last axis of the indices holds tuples, each of which chooses a slice of its own batch.
class ByTuples {
 public:
  explicit ByTuples(const Attributes& attributes)
      : batch_rank_(attributes.get<Index>("batch_dims", 0)) {}

  [[nodiscard]] std::optional<Shape> shape(const Inference& in) const {
    const Shape& data = in.shape(0);
    const Shape& indices = in.shape(1);
    const auto refuse = [&] {
      fail(ErrorCode::InvalidArgument, "cannot index {} with {} after {} batch axes.",
           in.describe(0), in.describe(1), batch_rank_);
    };

    if (batch_rank_ < 0 || batch_rank_ >= std::min(std::ssize(data), std::ssize(indices))) refuse();
    for (Index axis = 0; axis < batch_rank_; ++axis) {
      if (differ(data[axis], indices[axis])) refuse();
    }
    if (!indices.back().is_number()) return std::nullopt;
    if (indices.back().number() > std::ssize(data) - batch_rank_) refuse();

    Shape shape(indices.slice(0, indices.size() - 1));
    shape.append(data.slice(batch_rank_ + indices.back().number()));
    return shape;
  }

  [[nodiscard]] Addressing addressing(const Layout& data, const Layout& indices) const {
    const Index rest = batch_rank_ + indices.shape.back();
    Addressing addressing{.member_stride = indices.strides.back()};
    for (Index axis = batch_rank_; axis < rest; ++axis) addressing.choose(data, axis);
    for (Index axis = 0; axis + 1 < std::ssize(indices.shape); ++axis) {
      addressing.add_axis(axis < batch_rank_ ? data.strides[axis] : 0, indices.strides[axis]);
    }
    for (const Index stride : data.strides.slice(rest)) addressing.add_axis(stride, 0);
    return addressing;
  }

 private:
  Index batch_rank_;
};

// Gathering.

void gather(const IndexedLoop& loop, std::size_t element_size, const Call& call) {
  visit_size(element_size, [&]<typename T>(std::type_identity<T>) {
    const T* const data = call.input<T>(0);
    T* const output = call.output<T>(0);
    loop.run(call.inputs[1], call.crew, [=](const IndexedLoop::Run& run) {
      if (run.plain_step == 1 && run.data_step == 1) {
        std::memcpy(output + run.plain, data + run.data, run.count * sizeof(T));
        return;
      }
      for (Index i = 0; i < run.count; ++i)
        output[run.plain + i * run.plain_step] = data[run.data + i * run.data_step];
    });
  });
}

template <typename Indexing>
class Gathering : public Operator {
 public:
  explicit Gathering(Setup& setup)
      : indexing_(setup.attributes()),
        element_size_(size_of(setup.type(0))),
        index_type_(setup.type(1, kIndices)) {
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    if (const std::optional<Shape> shape = indexing_.shape(in)) in.output(0, *shape);
  }

  Step bind(Binding& binding) const override {
    const Addressing addresses = indexing_.addressing(binding.input(0), binding.input(1));
    const AxisOrder order = Layout{binding.output_shape(0), addresses.data_strides}.order();
    binding.describe_as_lookup();
    return [loop = IndexedLoop(binding.strided_output(0, order), addresses, index_type_),
            size = element_size_](const Call& call) { gather(loop, size, call); };
  }

 protected:
  [[nodiscard]] const Indexing& indexing() const { return indexing_; }

 private:
  Indexing indexing_;
  std::size_t element_size_;
  ElementType index_type_;
};

/// With one constant index, as in `qkv[0]` and `hidden[:, -1]`, this is a view.
class Gather final : public Gathering<BySlices> {
 public:
  explicit Gather(Setup& setup) : Gathering(setup) {
    const Tensor& indices = setup.node().inputs[1]->constant;
    is_view_ = indices && indices.size() == 1;
    if (is_view_) setup.shape_input(1);
  }

  void infer(Inference& in) const override {
    Gathering::infer(in);
    if (in.rank(0) != 1 || !in.tracks_elements()) return;

    const std::optional<Shape> data = in.elements(0);
    const std::optional<Extents> indices = in.integers(1);
    if (!data || !indices) return;
    Shape elements;
    for (const Index index : *indices)
      elements.push_back((*data)[compute::resolve_index(index, std::ssize(*data))]);
    in.output_elements(0, elements);
  }

  Step bind(Binding& binding) const override {
    if (!is_view_) return Gathering::bind(binding);

    const Addressing addresses =
        indexing().addressing(binding.input(0), layout_of(binding.constant(1)));
    const Index place = compute::resolve_index(binding.integers(1)[0], addresses.chosen.shape[0]);
    binding.view(0, addresses.data_strides, place * addresses.chosen.strides[0]);
    return {};
  }

 private:
  bool is_view_;
};

// Scattering.

/// Applies a run of updates to the elements of `target`.
using Update = void (*)(void* target, const void* updates, const IndexedLoop::Run& run);

template <typename Target, typename T, const auto& Combine>
void update(void* target, const void* updates, const IndexedLoop::Run& run) {
  Target* const to = static_cast<Target*>(target) + run.data;
  const T* const from = static_cast<const T*>(updates) + run.plain;
  for (Index i = 0; i < run.count; ++i)
    to[i * run.data_step] = Combine(to[i * run.data_step], from[i * run.plain_step]);
}

constexpr auto kReplace = [](auto /*old*/, auto value) { return value; };

/// The updates that one element has met, in a type in which their sum cannot overflow.
template <typename T>
struct Total {
  std::conditional_t<std::is_integral_v<T>, __int128_t, long double> sum;
  Index count;
};

constexpr std::size_t kTotalSize = std::max(sizeof(Total<int>), sizeof(Total<float>));

constexpr auto kAccumulate = []<typename T>(Total<T> total, T value) {
  return Total<T>{total.sum + value, total.count + 1};
};

/// Replaces each value by the mean of itself and its updates. Integers are rounded down.
template <typename T>
void take_means(void* values, const void* totals, Index count) {
  for (Index i = 0; i < count; ++i) {
    T& value = static_cast<T*>(values)[i];
    const Total<T> total = kAccumulate(static_cast<const Total<T>*>(totals)[i], value);
    if (total.count == 1) continue;

    auto mean = total.sum / total.count;
    if (std::is_integral_v<T> && mean * total.count > total.sum) --mean;
    value = static_cast<T>(mean);
  }
}

struct Reduction {
  Update update;
  /// If this is set, updates go to zeroed Totals, which it then brings into the output.
  void (*finish)(void* values, const void* totals, Index count) = nullptr;
};

Reduction reduction_of(const Setup& setup) {
  const auto name = setup.attributes().get<std::string>("reduction", "none");
  const ElementType type = setup.type(0);
  if (name == "none") {
    return visit_size(size_of(type), []<typename T>(std::type_identity<T>) {
      return Reduction{update<T, T, kReplace>};
    });
  }
  if (type == ElementType::Bool) {
    if (name == "add" || name == "max") return {update<std::uint8_t, std::uint8_t, compute::kMax>};
    if (name == "mul" || name == "min") return {update<std::uint8_t, std::uint8_t, compute::kMin>};
  }

  return visit_type<kNumbers>(
      setup.type(0, kNumbers), [&]<typename T>(std::type_identity<T>) -> Reduction {
        if (name == "add") return {update<T, T, compute::kAdd>};
        if (name == "mul") return {update<T, T, compute::kMultiply>};
        if (name == "max") return {update<T, T, compute::kMax>};
        if (name == "min") return {update<T, T, compute::kMin>};
        if (name == "mean") return {update<Total<T>, T, kAccumulate>, take_means<T>};
        fail(ErrorCode::InvalidGraph, "has the unknown reduction '{}'.", name);
      });
}

template <typename Indexing>
class Scattering final : public Operator {
 public:
  explicit Scattering(Setup& setup)
      : indexing_(setup.attributes()),
        reduction_(reduction_of(setup)),
        element_size_(size_of(setup.type(0))),
        index_type_(setup.type(1, kIndices)) {
    if (setup.type(2) != setup.type(0)) {
      fail(ErrorCode::InvalidGraph, "cannot write {} updates to {} data.", to_string(setup.type(2)),
           to_string(setup.type(0)));
    }
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    if (const std::optional<Shape> shape = indexing_.shape(in)) in.require_shape(2, *shape);
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const Layout& data = binding.input(0);
    const Layout& output = binding.dense_output(0, data.order());
    binding.allow_in_place(0);
    const compute::Copy copy(output.shape, data.strides, output.strides, element_size_);
    const IndexedLoop loop(binding.dense_input(2), indexing_.addressing(output, binding.input(1)),
                           index_type_);

    const Index count = output.size();
    const bool totals = reduction_.finish != nullptr;
    if (totals) binding.scratch(checked_multiply(count, kTotalSize));

    return [=, this](const Call& call) {
      if (call.outputs[0] != call.inputs[0]) copy(call.inputs[0], call.outputs[0], call.crew);
      void* const target =
          totals ? std::memset(call.scratch, 0, count * kTotalSize) : call.outputs[0];

      // Indices may repeat, so one thread applies the updates, in row-major order.
      Crew alone;
      loop.run(call.inputs[1], alone, [&](const IndexedLoop::Run& run) {
        reduction_.update(target, call.inputs[2], run);
      });
      if (totals) reduction_.finish(call.outputs[0], target, count);
    };
  }

 private:
  Indexing indexing_;
  Reduction reduction_;
  std::size_t element_size_;
  ElementType index_type_;
};

class NonZero final : public DataDependentOperator {
 public:
  explicit NonZero(Setup& setup) {
    setup.type(0);
    setup.output(0, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    in.output(0, {std::ssize(in.shape(0)), Dim::unknown()});
  }

  void compute(const Invocation& call) const override {
    Crew& crew = call.crew;
    const Tensor input = call.tensor(0);
    const Index size = input.size();
    const Index pieces = ceil_div(size, kPiece);
    const Buffer buffer(size);
    const auto flags_of = [&](Index piece) {
      return std::span(buffer.as<std::uint8_t>() + piece * kPiece,
                       std::min(kPiece, size - piece * kPiece));
    };

    // starts[p] becomes the number found before piece p.
    std::vector<Index> starts(pieces + 1, 0);
    crew.for_each(pieces, [&](Index piece, int) {
      const std::span<std::uint8_t> flags = flags_of(piece);
      const std::byte* const from =
          static_cast<const std::byte*>(input.data()) + piece * kPiece * size_of(input.type());
      compute::convert(input.type(), from, ElementType::Bool, flags.data(), std::ssize(flags));
      starts[piece + 1] = std::ssize(flags) - std::ranges::count(flags, 0);
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());

    const Index found = starts.back();
    Tensor output = Tensor::allocate(ElementType::Int64, Extents{std::ssize(input.shape()), found});
    crew.for_each(input.shape().empty() ? 0 : pieces, [&](Index piece, int) {
      write_coordinates(flags_of(piece), piece * kPiece, input.shape(),
                        static_cast<Index*>(output.data()) + starts[piece], found);
    });
    call.output(0, std::move(output));
  }

 private:
  static constexpr Index kPiece = 16384;

  /// Writes a column of `out` for each flag that is set. flags[0] is element `first` of `shape`.
  static void write_coordinates(std::span<const std::uint8_t> flags, Index first,
                                std::span<const Index> shape, Index* out, Index row_stride) {
    for (Index i = 0; i < std::ssize(flags); ++i) {
      if (flags[i] == 0) continue;
      Index rest = first + i;
      for (Index axis = std::ssize(shape) - 1; axis > 0; rest /= shape[axis--])
        out[axis * row_stride] = rest % shape[axis];
      *out++ = rest;
    }
  }
};

constexpr Definition kOperators[] = {
    {.name = "Gather", .make = make<Gather>, .inputs = 2},
    {.name = "GatherElements", .make = make<Gathering<ByElements>>, .inputs = 2},
    {.name = "GatherND", .make = make<Gathering<ByTuples>>, .inputs = 2},
    {.name = "NonZero", .make = make<NonZero>},
    {.name = "Scatter", .make = make<Scattering<ByElements>>, .inputs = 3},
    {.name = "ScatterElements", .make = make<Scattering<ByElements>>, .inputs = 3},
    {.name = "ScatterND", .make = make<Scattering<ByTuples>>, .inputs = 3},
};

}  // namespace

std::span<const Definition> indexing_operators() { return kOperators; }

}  // namespace redshank::ops
