// Operators on codes that are packed into bytes.

#include <algorithm>

#include "compute/block_formats.h"
#include "compute/radix_packing.h"
#include "ops/quantize.h"

namespace redshank::ops {
namespace {

using compute::RadixPacking;

/// Words are little-endian, so a row of them is a row of bytes.
constexpr TypeSet kWords{ElementType::UInt8, ElementType::UInt32};

RadixPacking packing_of(const Attributes& attributes) {
  if (attributes.has("bits") == (attributes.has("radix") || attributes.has("group_size")))
    fail(ErrorCode::InvalidGraph, "needs either 'bits', or 'radix' and 'group_size'.");
  if (!attributes.has("bits"))
    return {attributes.get<Index>("radix"), attributes.get<Index>("group_size")};

  const auto bits = attributes.get<Index>("bits");
  if (bits < 1 || bits > 8) fail(ErrorCode::InvalidGraph, "needs 1 to 8 bits, not {}.", bits);
  return {Index{1} << bits, 1};
}

/// Pack and Unpack, which turn each row along an axis into one of another length.
class Repacking : public Operator {
 public:
  Step bind(Binding& binding) const final {
    const std::size_t rank = binding.input(0).rank();
    const std::size_t axis = resolve_axis(axis_, rank);
    const Layout& in = binding.dense_input(0, with_innermost(rank, axis));
    const Layout& out = binding.dense_output(0, with_innermost(rank, axis));

    const Index rows = out.size() / out.shape[axis];
    const std::size_t in_bytes = in.shape[axis] * size_of(from_);
    const std::size_t out_bytes = out.shape[axis] * size_of(to_);
    return [this, rows, in_bytes, out_bytes](const Call& call) {
      constexpr Index kGrain = 8192;
      const auto grain = static_cast<Index>(kGrain / (in_bytes + out_bytes));
      call.crew.for_ranges(rows, grain, [&](Index first, Index last, int /*seat*/) {
        for (Index row = first; row < last; ++row) {
          convert_row({call.input<std::uint8_t>(0) + row * in_bytes, in_bytes},
                      {call.output<std::uint8_t>(0) + row * out_bytes, out_bytes});
        }
      });
    };
  }

 protected:
  Repacking(Setup& setup, ElementType from, ElementType to)
      : packing_(packing_of(setup.attributes())),
        axis_(setup.attributes().get<Index>("axis", -1)),
        from_(from),
        to_(to) {
    setup.output(0, to);
  }

  [[nodiscard]] const RadixPacking& packing() const { return packing_; }

  [[nodiscard]] Dim row_length(const Shape& shape) const {
    return shape[resolve_axis(axis_, shape.size())];
  }

  [[nodiscard]] Shape with_row_length(Shape shape, Dim length) const {
    shape[resolve_axis(axis_, shape.size())] = length;
    return shape;
  }

  [[nodiscard]] Dim words_for(Dim codes) const {
    if (!codes.is_number()) return Dim::unknown();
    return ceil_div(packing_.bits_for(codes.number()), std::max(bits_of(from_), bits_of(to_)));
  }

 private:
  virtual void convert_row(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) const = 0;

  RadixPacking packing_;
  Index axis_;
  ElementType from_;
  ElementType to_;
};

class Pack final : public Repacking {
 public:
  explicit Pack(Setup& setup)
      : Repacking(setup, setup.type(0, ElementType::UInt8),
                  setup.type_attribute("output_type", kWords, ElementType::UInt8)) {}

  void infer(Inference& in) const override {
    in.output(0, with_row_length(in.shape(0), words_for(row_length(in.shape(0)))));
  }

 private:
  void convert_row(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) const override {
    packing().pack(in, out);
  }
};

class Unpack final : public Repacking {
 public:
  explicit Unpack(Setup& setup) : Repacking(setup, setup.type(0, kWords), ElementType::UInt8) {
    setup.shape_input(1, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    in.require_rank(1, 0);
    const Dim count = in.element(1);
    in.output(0, with_row_length(in.shape(0), count));
    in.require_shape(0, with_row_length(in.shape(0), words_for(count)));
  }

 private:
  void convert_row(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) const override {
    packing().unpack(in.data(), out);
  }
};

const compute::BlockFormat& format_of(const Attributes& attributes) {
  const auto name = attributes.get<std::string>("format");
  if (const compute::BlockFormat* format = compute::find_block_format(name)) return *format;
  fail(ErrorCode::NotImplemented, "is not implemented for the format '{}'.", name);
}

class DequantizePacked final : public Operator {
 public:
  explicit DequantizePacked(Setup& setup)
      : format_(format_of(setup.attributes())),
        shape_(setup.attributes().get<Integers>("shape")),
        type_(setup.type_attribute("output_dtype", kAnyFloats, ElementType::Float32)) {
    if (shape_.empty() || std::ranges::min(shape_) < 0 || shape_.back() % format_.elements != 0) {
      fail(ErrorCode::InvalidGraph, "needs a shape with rows of whole blocks of {}, not {}.",
           format_.elements, to_string(shape_));
    }
    setup.type(0, ElementType::UInt8);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_shape(0, {checked_multiply(blocks(), format_.bytes)});
    in.output(0, to_shape(shape_));
  }

  Step bind(Binding& binding) const override {
    binding.dense_input(0);
    binding.dense_output(0);
    return [this](const Call& call) {
      format_.decode(call.input<std::uint8_t>(0), blocks(), type_, call.outputs[0], call.crew);
    };
  }

 private:
  [[nodiscard]] Index blocks() const { return checked_product(shape_) / format_.elements; }

  const compute::BlockFormat& format_;
  Integers shape_;
  ElementType type_;
};

}  // namespace

std::unique_ptr<Operator> make_pack(Setup& setup) { return make<Pack>(setup); }
std::unique_ptr<Operator> make_unpack(Setup& setup) { return make<Unpack>(setup); }
std::unique_ptr<Operator> make_dequantize_packed(Setup& setup) {
  return make<DequantizePacked>(setup);
}

}  // namespace redshank::ops
