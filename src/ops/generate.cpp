// Operators that make regular tensors: constants, sequences and triangles.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compute/convert.h"
#include "compute/copy.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

/// The fewest elements that are worth handing to another thread.
constexpr Index kGrain = 16384;

/// One element, aligned for any type.
struct Element {
  alignas(double) std::byte bytes[kWidestElement]{};
};

Element first_element(const Tensor& tensor) {
  Element element;
  std::memcpy(element.bytes, tensor.data(), size_of(tensor.type()));
  return element;
}

void require_single(const Inference& in, std::size_t i) {
  if (in.has_input(i) && differ(product(in.shape(i)), 1)) {
    fail(ErrorCode::InvalidArgument, "needs {} to be a single value.", in.describe(i));
  }
}

class ConstantOfShape final : public Operator {
 public:
  explicit ConstantOfShape(Setup& setup) {
    if (const auto* value = setup.attributes().find<Tensor>("value")) {
      if (value->size() != 1) {
        fail(ErrorCode::InvalidGraph, "needs a 'value' of one element, not {}.", value->size());
      }
      type_ = value->type();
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
    const Layout& output = binding.strided_output(0, row_major(rank));
    const compute::Copy fill(output.shape, Extents(rank, 0), output.strides, size_of(type_));
    return [this, fill](const Call& call) { fill(value_.bytes, call.outputs[0], call.crew); };
  }

 private:
  ElementType type_ = ElementType::Float32;
  Element value_;
};

class Range final : public Operator {
 public:
  explicit Range(Setup& setup) : type_(setup.common_type(0, 3, {kNumbers, kNarrowFloats})) {
    for (std::size_t i = 0; i < 3; ++i) setup.shape_input(i, type_);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    for (std::size_t i = 0; i < 3; ++i) require_single(in, i);
    in.output(0, {kIntegers.contains(type_) ? count_integers(in) : count_reals(in)});
  }

  Step bind(Binding& binding) const override {
    return kIntegers.contains(type_) ? bind_as<Index>(binding) : bind_as<double>(binding);
  }

 private:
  template <typename Wide>
  static Wide read(const Tensor& scalar) {
    Wide value{};
    compute::convert(scalar.type(), first_element(scalar).bytes, element_type_of<Wide>(), &value,
                     1);
    return value;
  }

  static Dim count_integers(const Inference& in) {
    const auto element = [&](std::size_t i) {
      return in.elements(i).value_or(Shape{Dim::unknown()})[0];
    };
    const Dim delta = element(2);
    if (delta == 0) fail(ErrorCode::InvalidArgument, "has a delta of zero.");
    if (!delta.is_number()) return Dim::unknown();

    const Dim sign = delta.number() > 0 ? 1 : -1;
    const Dim distance = max((element(1) - element(0)) * sign, 0);
    if (distance.is_number()) return floor_div(distance - 1, delta * sign) + 1;
    return floor_div(distance + delta * sign - 1, delta * sign);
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
      call.crew.for_ranges(count, kGrain, [&](Index first, Index last, int) {
        constexpr Index kBlock = 256;
        Wide block[kBlock];
        for (; first < last; first += kBlock) {
          const Index length = std::min(kBlock, last - first);
          for (Index i = 0; i < length; ++i)
            block[i] = start + static_cast<Wide>(first + i) * delta;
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
    if (setup.has_input(1)) setup.type(1, ElementType::Int64);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 2, kAnyRank);
    require_single(in, 1);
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

      call.crew.for_ranges(rows, ceil_div(kGrain, columns), [&](Index first, Index last, int) {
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
    {.name = "Range", .make = make<Range>, .inputs = 3},
    {.name = "Trilu", .make = make<Trilu>, .inputs = {1, 2}},
};

}  // namespace

std::span<const Definition> generate_operators() { return kOperators; }

}  // namespace redshank::ops
