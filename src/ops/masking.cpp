#include "ops/masking.h"

#include <algorithm>

#include "compute/matmul.h"

namespace redshank::ops {
namespace {

using compute::Band;

Index read_window(const Attributes& attributes, std::string_view name) {
  const auto size = attributes.get<Index>(name, -1);
  if (size < -1) fail(ErrorCode::InvalidGraph, "has {} {}, but it must be -1 or more.", name, size);
  return size == -1 ? Band::kUnbounded : std::min(size, Band::kUnbounded);
}

class MaskScores final : public Operator {
 public:
  explicit MaskScores(Setup& setup)
      : masking_(setup.attributes()),
        type_(setup.type(kScores, kFloats)),
        selects_(setup.has_input(kMask) && setup.type(kMask) == ElementType::Bool) {
    if (setup.has_input(kPastKeys)) setup.ignore_elements(kPastKeys);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    masking_.check_mask(in, kMask, in.shape(kScores));
    in.require_shape(kLengths, {in.shape(kScores)[0]});
    in.output(0, in.shape(kScores));
  }

  Step bind(Binding& binding) const override {
    const Extents shape = binding.dense_input(kScores).shape;
    binding.dense_output(0);
    binding.allow_in_place(kScores);
    if (binding.has_input(kLengths)) binding.dense_input(kLengths);

    Layout mask{shape, Extents(shape.size(), 0)};
    if (binding.has_input(kMask)) {
      mask.shape.back() = masking_.covered(binding.input_shape(kMask), shape.back());
      mask = binding.broadcast_input(kMask, mask.shape);
    }
    const Index past = binding.has_input(kPastKeys) ? binding.input_shape(kPastKeys)[2] : 0;

    return [=, this, band = masking_.band(past, mask.shape.back())](const Call& call) {
      check_key_lengths(call.input<Index>(kLengths), shape[0], shape[3]);
      visit_type<kFloats>(
          type_, [&]<typename T>(std::type_identity<T>) { run<T>(call, shape, mask, band); });
    };
  }

 private:
  enum Operand : std::size_t { kScores, kMask, kLengths, kPastKeys };

  template <typename T>
  void run(const Call& call, const Extents& shape, const Layout& mask, const Band& band) const {
    constexpr Index kScoresPerTask = 16384;
    const Index queries = shape[2];
    const Index keys = shape[3];
    const auto* const lengths = call.input<Index>(kLengths);
    const bool* const keep = selects_ ? call.input<bool>(kMask) : nullptr;
    const T* const bias = selects_ ? nullptr : call.input<T>(kMask);

    const auto mask_row = [&](Index row) {
      const Index head = row / queries;
      const Index query = row % queries;
      const T* const from = call.input<T>(kScores) + row * keys;
      T* const to = call.output<T>(0) + row * keys;

      Index at = compute::matrix_offset(mask, head) + query * mask.strides[2];
      for (Index key = 0; key < band.end; ++key, at += mask.strides[3]) {
        to[key] = bias != nullptr ? from[key] + bias[at] : from[key];
        if (keep != nullptr && !keep[at]) to[key] = -std::numeric_limits<T>::infinity();
      }
      const Band own =
          lengths != nullptr ? band.ending_at(lengths[head / shape[1]], queries) : band;
      own.hide(query, {0, keys}, to);
    };
    call.crew.for_ranges(shape[0] * shape[1] * queries, kScoresPerTask / keys,
                         [&](Index first, Index last, int) {
                           for (Index row = first; row < last; ++row) mask_row(row);
                         });
  }

  Masking masking_;
  ElementType type_;
  bool selects_;
};

}  // namespace

Masking::Masking(const Attributes& attributes)
    : before_(read_window(attributes, "left_window_size")),
      after_(read_window(attributes, "right_window_size")),
      pads_mask_(attributes.flag("pads_mask")) {
  if (attributes.flag("is_causal")) after_ = 0;
}

void Masking::check_mask(const Inference& in, std::size_t i, const Shape& scores) const {
  if (!in.has_input(i)) return;
  in.require_rank(i, 0, scores.size());
  const Shape& mask = in.shape(i);
  const std::size_t first = scores.size() - mask.size();

  for (std::size_t axis = 0; axis < mask.size(); ++axis) {
    const Dim wanted = scores[first + axis];
    const bool may_be_short = pads_mask_ && axis + 1 == mask.size();
    if (differ(mask[axis], wanted) &&
        (may_be_short ? below(wanted, mask[axis].number()) : mask[axis] != 1)) {
      fail(ErrorCode::InvalidArgument, "cannot apply the mask {} to scores of {}.", in.describe(i),
           to_string(scores));
    }
  }
}

void check_key_lengths(const Index* lengths, Index batch, Index keys) {
  for (Index i = 0; lengths != nullptr && i < batch; ++i) {
    if (lengths[i] < 0 || lengths[i] > keys) {
      fail(ErrorCode::InvalidArgument, "has a nonpad_kv_seqlen of {}, but only {} keys.",
           lengths[i], keys);
    }
  }
}

std::unique_ptr<Operator> make_mask_scores(Setup& setup) { return make<MaskScores>(setup); }

}  // namespace redshank::ops
