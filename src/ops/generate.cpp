// Operators that make regular tensors: constants, sequences, diagonals, triangles and one-hot
// codes.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "compute/convert.h"
#include "compute/copy.h"
#include "compute/lines.h"
#include "compute/scalar.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

/// How many elements are converted at a time.
constexpr Index kBlock = 256;

/// One element, aligned for any type.
struct Element {
  alignas(double) std::byte bytes[kWidestElement]{};
};

Element first_element(const Tensor& tensor) {
  Element element;
  std::memcpy(element.bytes, tensor.data(), size_of(tensor.type()));
  return element;
}

template <typename Wide>
Wide read(const Tensor& scalar) {
  Wide value{};
  compute::convert(scalar.type(), first_element(scalar).bytes, element_type_of<Wide>(), &value, 1);
  return value;
}

/// The copy that writes one element all over `output`.
compute::Copy fill_of(const Layout& output, std::size_t element_size) {
  return {output.shape, Extents(output.rank(), 0), output.strides, element_size};
}

class ConstantOfShape final : public Operator {
 public:
  explicit ConstantOfShape(Setup& setup) {
    if (const auto* value = setup.attributes().find<Tensor>("value")) {
      if (value->size() != 1) {
        fail(ErrorCode::InvalidGraph, "needs a 'value' of one element, not {}.", value->size());
      }
      type_ = value->type();
      if (type_ == ElementType::String) fail(ErrorCode::InvalidGraph, "cannot make strings.");
      value_ = first_element(*value);
    }
    setup.shape_input(0);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 1);
    if (const std::optional<Shape> shape = in.elements(0)) in.output(0, *shape);
  }

  Step bind(Binding& binding) const override {
    const std::size_t rank = binding.output_shape(0).size();
    const compute::Copy fill = fill_of(binding.strided_output(0, row_major(rank)), size_of(type_));
    return [this, fill](const Call& call) { fill(value_.bytes, call.outputs[0], call.crew); };
  }

 private:
  ElementType type_ = ElementType::Float32;
  Element value_;
};

class EyeLike final : public Operator {
 public:
  explicit EyeLike(Setup& setup)
      : type_(setup.type_attribute("dtype", {kNumbers, kNarrowFloats, ElementType::Bool},
                                   setup.type(0))),
        diagonal_(setup.attributes().get<Index>("k", 0)) {
    constexpr Index kOne = 1;
    compute::convert(ElementType::Int64, &kOne, type_, one_.bytes, 1);
    setup.ignore_elements(0);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 2);
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const Layout& output = binding.dense_output(0);
    const Index rows = output.shape[0];
    const Index columns = output.shape[1];
    const Index diagonal = std::clamp(diagonal_, -rows, columns);
    const Index top = std::max<Index>(-diagonal, 0);
    const Index left = std::max<Index>(diagonal, 0);
    const Index length = std::min(rows - top, columns - left);

    const std::size_t size = size_of(type_);
    return [this, zeros = fill_of(output, size), length,
            ones = fill_of({{length}, {columns + 1}}, size),
            offset = (top * columns + left) * size](const Call& call) {
      zeros(Element{}.bytes, call.outputs[0], call.crew);
      if (length > 0) ones(one_.bytes, call.output<std::byte>(0) + offset, call.crew);
    };
  }

 private:
  ElementType type_;
  Index diagonal_;
  Element one_;
};

class OneHot final : public Operator {
 public:
  explicit OneHot(Setup& setup)
      : index_type_(setup.type(0, {kNumbers, kNarrowFloats})),
        element_size_(size_of(setup.type(kValues))),
        axis_(setup.attributes().get<Index>("axis", -1)),
        counts_from_end_(setup.opset() >= 11 && index_type_ != ElementType::UInt64) {
    setup.shape_input(kDepth, {kNumbers, kNarrowFloats});
    setup.output(0, setup.type(kValues));
  }

  void infer(Inference& in) const override {
    in.require_single(kDepth);
    in.require_shape(kValues, {2});
    const Dim depth =
        in.constant(kDepth) ? Dim(read<Index>(in.constant(kDepth))) : in.element(kDepth);
    Shape shape = in.shape(0);
    shape.insert_at(resolve_axis(axis_, shape.size() + 1), depth);
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    binding.dense_input(kValues);
    const Index count = binding.dense_input(0).size();
    const Layout& output = binding.dense_output(0);
    const std::size_t axis = resolve_axis(axis_, output.rank());

    return [this, count, fill = fill_of(output, element_size_), depth = output.shape[axis],
            inner = checked_product(output.shape.slice(axis + 1))](const Call& call) {
      fill(call.inputs[kValues], call.outputs[0], call.crew);
      call.crew.for_ranges(count, kBlock, [&](Index first, Index last, int) {
        for (; first < last; first += kBlock)
          mark(call, first, std::min(kBlock, last - first), depth, inner);
      });
    };
  }

 private:
  static constexpr std::size_t kDepth = 1;
  static constexpr std::size_t kValues = 2;

  /// Writes the hot elements of a block of indices, into an output of (outer, depth, inner).
  void mark(const Call& call, Index first, Index count, Index depth, Index inner) const {
    Index indices[kBlock];
    compute::convert(index_type_, call.input<std::byte>(0) + first * size_of(index_type_),
                     ElementType::Int64, indices, count);

    visit_size(element_size_, [&]<typename T>(std::type_identity<T>) {
      for (Index i = first; i < first + count; ++i) {
        Index place = indices[i - first];
        if (place < 0 && counts_from_end_) place += depth;
        if (place < 0 || place >= depth) continue;
        call.output<T>(0)[(i / inner * depth + place) * inner + i % inner] =
            call.input<T>(kValues)[1];
      }
    });
  }

  ElementType index_type_;
  std::size_t element_size_;
  Index axis_;
  bool counts_from_end_;  // whether a negative index does. Among uint64s, one is only very large.
};

class Range final : public Operator {
 public:
  explicit Range(Setup& setup) : type_(setup.common_type(0, 3, {kNumbers, kNarrowFloats})) {
    for (std::size_t i = 0; i < 3; ++i) setup.shape_input(i, type_);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    for (std::size_t i = 0; i < 3; ++i) in.require_single(i);
    in.output(0, {kIntegers.contains(type_) ? count_integers(in) : count_reals(in)});
  }

  Step bind(Binding& binding) const override {
    return kIntegers.contains(type_) ? bind_as<Index>(binding) : bind_as<double>(binding);
  }

 private:
  static Dim count_integers(const Inference& in) {
    const Dim delta = in.element(2);
    if (delta == 0) fail(ErrorCode::InvalidArgument, "has a delta of zero.");
    if (!delta.is_number()) return Dim::unknown();

    const Dim start = in.element(0);
    const Dim limit = in.element(1);
    if (start.is_number() && limit.is_number())
      return count_steps(start.number(), limit.number(), delta.number());

    const Dim sign = delta.number() > 0 ? 1 : -1;
    return floor_div(max((limit - start) * sign, 0) + delta * sign - 1, delta * sign);
  }

  static Index count_steps(Index start, Index limit, Index delta) {
    if (delta > 0 ? limit <= start : limit >= start) return 0;
    const __int128_t distance = static_cast<__int128_t>(limit) - start;  // it may need 65 bits
    const __int128_t count = (distance + (delta > 0 ? -1 : 1)) / delta + 1;
    if (count > std::numeric_limits<Index>::max()) {
      fail(ErrorCode::InvalidArgument, "cannot count from {} to {} in steps of {}.", start, limit,
           delta);
    }
    return static_cast<Index>(count);
  }

  [[nodiscard]] Dim count_reals(const Inference& in) const {
    if (!in.constant(0) || !in.constant(1) || !in.constant(2)) return Dim::unknown();
    const auto start = read<double>(in.constant(0));
    const auto limit = read<double>(in.constant(1));
    const auto delta = read<double>(in.constant(2));

    // The distance is rounded to the precision of the inputs, as ONNX Runtime's is.
    const double distance =
        type_ == ElementType::Float64 ? limit - start : static_cast<float>(limit - start);
    const double count = std::ceil(distance / delta);
    if (delta == 0 || std::isnan(count) || count >= 0x1p63) {
      fail(ErrorCode::InvalidArgument, "cannot count from {} to {} in steps of {}.", start, limit,
           delta);
    }
    return static_cast<Index>(std::max(count, 0.0));
  }

  /// Each element is start + i * delta, so that errors do not add up.
  template <typename Wide>
  Step bind_as(Binding& binding) const {
    const Index count = binding.dense_output(0).size();
    const auto start = read<Wide>(binding.constant(0));
    const auto delta = read<Wide>(binding.constant(2));

    return [type = type_, count, start, delta](const Call& call) {
      call.crew.for_ranges(count, compute::grain_of(1), [&](Index first, Index last, int) {
        Wide block[kBlock];
        for (; first < last; first += kBlock) {
          const Index length = std::min(kBlock, last - first);
          for (Index i = 0; i < length; ++i)
            block[i] =
                compute::kAdd(start, compute::kMultiply(static_cast<Wide>(first + i), delta));
          compute::convert(element_type_of<Wide>(), block, type,
                           call.output<std::byte>(0) + first * size_of(type), length);
        }
      });
    };
  }

  ElementType type_;
};

class Trilu final : public Operator {
 public:
  explicit Trilu(Setup& setup)
      : upper_(setup.attributes().flag("upper", true)),
        size_(static_cast<Index>(size_of(setup.type(0)))) {
    if (setup.type(0) == ElementType::Float8E8M0)
      fail(ErrorCode::InvalidGraph, "cannot clear elements of float8e8m0, which has no zero.");
    setup.check_types({1}, ElementType::Int64);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 2, kAnyRank);
    in.require_single(1);
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const Extents& shape = binding.output_shape(0);
    const Index columns = shape.back();
    const Index height = shape[shape.size() - 2];
    const Index rows = checked_product(shape) / columns;
    const Index from_stride = binding.input_rows(0, row_major(shape.size()));
    binding.dense_output(0);

    return [=, this](const Call& call) {
      const auto* const k = call.input<Index>(1);
      const Index diagonal = std::clamp(k != nullptr ? *k : 0, -height, columns);

      call.crew.for_ranges(rows, compute::grain_of(columns), [&](Index first, Index last, int) {
        for (Index row = first; row < last; ++row) {
          const std::byte* const from = call.input<std::byte>(0) + row * from_stride * size_;
          std::byte* const to = call.output<std::byte>(0) + row * columns * size_;
          const Index left =
              std::clamp<Index>(row % height + diagonal + (upper_ ? 0 : 1), 0, columns) * size_;
          const Index right = columns * size_ - left;
          if (upper_) {
            std::memset(to, 0, left);
            std::memcpy(to + left, from + left, right);
          } else {
            std::memcpy(to, from, left);
            std::memset(to + left, 0, right);
          }
        }
      });
    };
  }

 private:
  bool upper_;
  Index size_;
};

constexpr Definition kOperators[] = {
    {.name = "ConstantOfShape", .make = make<ConstantOfShape>},
    {.name = "EyeLike", .make = make<EyeLike>, .widening = Widening::Never},
    {.name = "OneHot",
     .make = make<OneHot>,
     .inputs = 3,
     .widening = Widening::Never,
     .note = "Before opset 11 a negative index is out of range, as the standard says. ONNX Runtime "
             "counts it from the end."},
    {.name = "Range",
     .make = make<Range>,
     .inputs = 3,
     .note = "Each element is start + i * delta, rounded once, whatever `stash_type` says. ONNX "
             "Runtime adds delta repeatedly, so its errors grow."},
    {.name = "Trilu", .make = make<Trilu>, .inputs = {1, 2}},
};

}  // namespace

std::span<const Definition> generate_operators() { return kOperators; }

}  // namespace redshank::ops
