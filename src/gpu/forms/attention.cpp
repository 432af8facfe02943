#include "gpu/attention.h"

#include <limits>

#include "gpu/forms/form.h"
#include "ops/attention.h"
#include "ops/masking.h"

namespace redshank::gpu {
namespace {

using ops::Binding;
using ops::Call;
using ops::Step;

Form attend_form(const Request& request) {
  const auto bind = [&context = request.context, &op = request.op](Binding& binding) {
    return ops::bind_attend(
        op, binding, [&context](const auto&... arguments) { attend(context, arguments...); });
  };
  return make_form(bind, {.pays_for_transfers = true, .host_input = ops::kAttendLengths});
}

/// See ops::make_mask_scores().
Form mask_form(const Request& request) {
  enum Operand : std::uint8_t { kScores, kMask, kLengths, kPastKeys };
  const Edge* const given = request.node.input(kMask);
  const bool selects = given != nullptr && given->type == ElementType::Bool;

  const auto bind = [=, &context = request.context,
                     masking = ops::Masking(request.node.attributes)](Binding& binding) -> Step {
    const Layout& scores = binding.input(kScores);
    ScoreMask bound{.shape = scores.shape,
                    .in = {.strides = scores.strides},
                    .out = {.strides = binding.dense_output(0).strides}};
    if (binding.has_input(kLengths)) binding.dense_input(kLengths);

    Extents covered = scores.shape;
    if (binding.has_input(kMask)) {
      covered.back() = masking.covered(binding.input_shape(kMask), covered.back());
      (selects ? bound.keep : bound.bias).strides = binding.broadcast_input(kMask, covered).strides;
    }
    const Index past = binding.has_input(kPastKeys) ? binding.input_shape(kPastKeys)[2] : 0;
    bound.options = {.fill = -std::numeric_limits<float>::infinity(),
                     .is_banded = true,
                     .band = masking.band(past, covered.back())};

    return [&context, bound, selects](const Call& call) {
      const auto* const lengths = call.input<Index>(kLengths);
      ops::check_key_lengths(lengths, bound.shape[0], bound.shape[3]);

      // With lengths, each member of the batch has a band of its own.
      for (Index member = 0; member < (lengths != nullptr ? bound.shape[0] : 1); ++member) {
        ScoreMask mask = bound;
        const auto place = [&](Strided& array, const auto* data) {
          if (data != nullptr) array.data = data + member * array.strides[0];
        };
        place(mask.in, call.input<float>(kScores));
        place(mask.out, call.output<float>(0));
        selects ? place(mask.keep, call.input<bool>(kMask))
                : place(mask.bias, call.input<float>(kMask));
        if (lengths != nullptr) {
          mask.shape[0] = 1;
          mask.options.band = mask.options.band.ending_at(lengths[member], mask.shape[2]);
        }
        mask_scores(context, mask);
      }
    };
  };
  return make_form(bind, {.host_input = kLengths});
}

}  // namespace

Form attention_form(const Request& request) {
  if (request.node.is_internal("Attend")) return attend_form(request);
  return request.node.is_internal("MaskScores") && request.has_floats(1) ? mask_form(request)
                                                                         : nullptr;
}

}  // namespace redshank::gpu
