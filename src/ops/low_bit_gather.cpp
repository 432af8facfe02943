// Lookups in a table that is quantised in blocks. An index that is out of range gives zeros.

#include <array>
#include <numeric>

#include "compute/convert.h"
#include "ops/low_bit.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

constexpr TypeSet kFloatCodes{ElementType::Float8E4M3FN, ElementType::Float8E4M3FNUZ,
                              ElementType::Float8E5M2, ElementType::Float8E5M2FNUZ,
                              ElementType::Float4E2M1};

// Fewer elements than this do not pay for a task.
constexpr Index kLeastTaskElements = 4096;

/// The place that element i of some indices chooses among `extent`, if it is in range.
std::optional<Index> chosen(const void* indices, ElementType type, Index i, Index extent) {
  const Index index = type == ElementType::Int64 ? static_cast<const Index*>(indices)[i]
                                                 : static_cast<const std::int32_t*>(indices)[i];
  if (index < -extent || index >= extent) return std::nullopt;
  return index < 0 ? index + extent : index;
}

/// The attributes and the shape rule of GatherBlockQuantized.
struct Lookup {
  explicit Lookup(const Setup& setup)
      : code_type(setup.type(
            0, {ElementType::Int4, ElementType::UInt4, ElementType::UInt8, kFloatCodes})),
        gather_axis(setup.attributes().get<Index>("gather_axis", 0)),
        quantize_axis(setup.attributes().get<Index>("quantize_axis", 1)),
        block(setup.attributes().get<Index>("block_size", 128)),
        bits(code_type == ElementType::UInt8 ? read_bits(setup) : bits_of(code_type)) {
    setup.type(1, kIndices);
    if (block != 0 || !has_float_codes()) check_block_size(block);
    if (setup.has_input(3) && (has_float_codes() || setup.type(3) != code_type)) {
      fail(ErrorCode::InvalidGraph, "cannot take zero points of {} for codes of {}.",
           to_string(setup.type(3)), to_string(code_type));
    }
  }

  [[nodiscard]] bool has_float_codes() const { return kFloatCodes.contains(code_type); }
  [[nodiscard]] bool shares_bytes() const { return code_type == ElementType::UInt8; }
  [[nodiscard]] Index codes_per_byte() const { return shares_bytes() ? 8 / bits : 1; }

  void infer(Inference& in) const {
    Shape table = in.shape(0);
    const std::size_t gathered = resolve_axis(gather_axis, table.size());
    const std::size_t quantized = resolve_axis(quantize_axis, table.size());
    table.back() = table.back() * codes_per_byte();

    Shape scales = table;
    scales[quantized] = block == 0 ? 1 : divided(table[quantized], block);
    in.require_rank(2, table.size());
    for (std::size_t axis = 0; axis < table.size(); ++axis) {
      if (has_float_codes() && axis != quantized && !differ(in.shape(2)[axis], 1))
        scales[axis] = in.shape(2)[axis];
    }
    in.require_shape(2, scales);
    scales.back() = divided(scales.back(), codes_per_byte());
    in.require_shape(3, scales);

    Shape shape(table.slice(0, gathered));
    shape.append(in.shape(1));
    shape.append(table.slice(gathered + 1));
    in.output(0, shape);
  }

  static Dim divided(Dim size, Index unit) {
    return size.is_number() ? ceil_div(size.number(), unit) : Dim::unknown();
  }

  ElementType code_type;
  Index gather_axis;
  Index quantize_axis;
  Index block;
  Index bits;
};

/// The lookup on any axes, an element at a time.
class GatherBlocks final : public Operator {
 public:
  explicit GatherBlocks(Setup& setup)
      : lookup_(setup), index_type_(setup.type(1)), scale_type_(setup.type(2)) {
    setup.output(0, ElementType::Float32);

    std::array<std::uint8_t, 256> codes{};
    std::iota(codes.begin(), codes.end(), 0);
    compute::convert(lookup_.code_type, codes.data(), ElementType::Float32, values_.data(),
                     Index{1} << lookup_.bits);
  }

  void infer(Inference& in) const override { lookup_.infer(in); }

  Step bind(Binding& binding) const override {
    Table table{.shape = binding.dense_input(0).shape};
    table.shape.back() *= lookup_.codes_per_byte();
    table.quantized = resolve_axis(lookup_.quantize_axis, table.shape.size());

    Extents blocks = table.shape;
    blocks[table.quantized] = binding.input_shape(2)[table.quantized];
    table.scale_strides = binding.input(2).broadcast_strides(blocks);
    if (binding.has_input(3)) {
      Extents padded = binding.dense_input(3).shape;
      padded.back() *= lookup_.codes_per_byte();
      table.zero_point_strides = Layout::dense(padded).strides;
    }

    const std::size_t gathered = resolve_axis(lookup_.gather_axis, table.shape.size());
    const Index extent = table.shape[gathered];
    const Index inner = checked_product(table.shape.slice(gathered + 1));
    const Index count = binding.dense_input(1).size();
    const Index slices = binding.dense_output(0).size() / inner;
    binding.describe_as_lookup();

    return [=, this](const Call& call) {
      call.crew.for_ranges(slices, kLeastTaskElements / inner, [&](Index first, Index last, int) {
        for (Index slice = first; slice < last; ++slice) {
          const std::optional<Index> place =
              chosen(call.inputs[1], index_type_, slice % count, extent);
          float* const out = call.output<float>(0) + slice * inner;
          for (Index i = 0; i < inner; ++i)
            out[i] =
                place ? element(table, call, (slice / count * extent + *place) * inner + i) : 0;
        }
      });
    };
  }

 private:
  /// Shapes and strides count codes, not bytes.
  struct Table {
    Extents shape;
    std::size_t quantized = 0;
    Extents scale_strides{};
    Extents zero_point_strides{};
  };

  [[nodiscard]] float value(const std::uint8_t* codes, Index i) const {
    const Index bit = i * (lookup_.shares_bytes() ? lookup_.bits : 8);
    return values_[codes[bit / 8] >> bit % 8 & ((1 << lookup_.bits) - 1)];
  }

  /// Element i of the table, in row-major order.
  [[nodiscard]] float element(const Table& table, const Call& call, Index i) const {
    const auto* const zero_points = call.input<std::uint8_t>(3);
    Index scale = 0;
    Index zero_point = 0;
    Index rest = i;
    for (std::size_t axis = table.shape.size(); axis-- > 0; rest /= table.shape[axis]) {
      Index position = rest % table.shape[axis];
      if (axis == table.quantized) position = lookup_.block > 0 ? position / lookup_.block : 0;
      scale += position * table.scale_strides[axis];
      if (zero_points != nullptr) zero_point += position * table.zero_point_strides[axis];
    }

    const float by_default = lookup_.shares_bytes() ? values_[1 << (lookup_.bits - 1)] : 0;
    const float zero = zero_points != nullptr ? value(zero_points, zero_point) : by_default;
    const std::byte* const address =
        call.input<std::byte>(2) + scale * static_cast<Index>(size_of(scale_type_));
    return (value(call.input<std::uint8_t>(0), i) - zero) *
           compute::read_real(scale_type_, address);
  }

  Lookup lookup_;
  ElementType index_type_;
  ElementType scale_type_;
  std::array<float, 256> values_{};  // of each code
};

/// The columns of a packed matrix that input 0 chooses. An embedding that is tied to a product can
/// thus share its weights.
class LowBitGather final : public Operator {
 public:
  explicit LowBitGather(Setup& setup) : weights_(setup), index_type_(setup.type(0)) {
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    Shape shape = in.shape(0);
    shape.push_back(weights_.format().depth);
    in.output(0, shape);
  }

  void prepare(Preparation& preparation) override { weights_.prepare(preparation); }

  Step bind(Binding& binding) const override {
    const Index count = binding.dense_input(0).size();
    const Index depth = binding.dense_output(0).shape.back();
    const LowBitWeights::Bound bound = weights_.bind(binding);
    binding.scratch(bound.scratch_bytes);
    binding.describe("lookup");

    return [=, this](const Call& call) {
      const compute::LowBitMatrix matrix = weights_.matrix(bound, call);
      call.crew.for_ranges(count, kLeastTaskElements / depth, [&](Index first, Index last, int) {
        for (Index i = first; i < last; ++i) {
          float* const out = call.output<float>(0) + i * depth;
          if (const auto column = chosen(call.inputs[0], index_type_, i, matrix.columns)) {
            matrix.read_column(*column, out);
          } else {
            std::fill_n(out, depth, 0.0F);
          }
        }
      });
    };
  }

 private:
  LowBitWeights weights_;
  ElementType index_type_;
};

class GatherBlockQuantized final : public CompositeOperator {
 public:
  explicit GatherBlockQuantized(Setup& setup) : lookup_(setup) {
    setup.output(0, setup.type(2, ElementType::Float32));
  }

  void infer(Inference& in) const override { lookup_.infer(in); }

  void expand(Expansion& parts) const override {
    Edge* const codes = parts.input(0);
    Edge* const indices = parts.input(1);
    Edge* const scales = as_stored(parts.input(2));
    Edge* const zero_points = parts.input(3);

    const bool is_embedding = codes->constant && scales->constant && !indices->constant &&
                              (zero_points == nullptr || zero_points->constant) &&
                              !lookup_.has_float_codes() && codes->constant.shape().size() == 2 &&
                              resolve_axis(lookup_.gather_axis, 2) == 0 &&
                              resolve_axis(lookup_.quantize_axis, 2) == 1;
    if (!is_embedding) {
      parts.output(0, parts.add_internal("GatherBlocks", {codes, indices, scales, zero_points},
                                         parts.node().attributes)[0]);
      return;
    }

    const std::span<const Index> shape = codes->constant.shape();
    const LowBitForm form{.format = {checked_multiply(shape[1], lookup_.codes_per_byte()),
                                     lookup_.bits, lookup_.block, lookup_.shares_bytes()},
                          .widths = {shape[0]}};
    parts.output(0, parts.add_internal("LowBitGather",
                                       {indices, codes, nullptr, nullptr, scales, zero_points},
                                       form.attributes())[0]);
  }

 private:
  Lookup lookup_;
};

}  // namespace

std::unique_ptr<Operator> make_gather_block_quantized(Setup& setup) {
  return make<GatherBlockQuantized>(setup);
}
std::unique_ptr<Operator> make_gather_blocks(Setup& setup) { return make<GatherBlocks>(setup); }
std::unique_ptr<Operator> make_low_bit_gather(Setup& setup) { return make<LowBitGather>(setup); }

}  // namespace redshank::ops
