#include "ops/predictor.h"

#include <algorithm>

#include "ops/tables.h"

namespace redshank::ops {

Dim count_rows(const Inference& in) {
  in.require_rank(0, 1, 2);
  return in.rank(0) == 2 ? in.shape(0)[0] : Dim(1);
}

compute::ScoreTransform read_transform(const Setup& setup) {
  return static_cast<compute::ScoreTransform>(
      setup.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Classes::Classes(Setup& setup)
    : labels_(AnyList(setup.attributes(),
                      {"classlabels_strings", "classlabels_ints", "classlabels_int64s"})
                  .tensor()) {
  if (count() == 0) fail(ErrorCode::InvalidGraph, "needs at least one class label.");
  setup.output(0, labels_.type());
  setup.output(1, ElementType::Float32);
}

void Classes::write_label(const Call& call, Index row, Index chosen) const {
  copy_element(labels_, chosen, call.outputs[0], row);
}

void Classes::write_best_labels(const Call& call, Index first_row,
                                std::span<const float> scores) const {
  const Index columns = count();
  for (Index row = 0; row * columns < std::ssize(scores); ++row) {
    const std::span own = scores.subspan(row * columns, columns);
    write_label(call, first_row + row, std::ranges::max_element(own) - own.begin());
  }
}

void complete_pairs(std::span<float> scores, float total) {
  for (std::size_t i = 0; i < scores.size(); i += 2) scores[i] = total - scores[i + 1];
}

}  // namespace redshank::ops
