#include "ops/old_broadcast.h"

#include "ops/composite.h"

namespace redshank::ops {
namespace {

class OldBroadcast final : public CompositeOperator {
 public:
  explicit OldBroadcast(Index axis) : axis_(axis) {}

  void infer(Inference& in) const override {
    if (resolve_axis(axis_, in.rank(0)) + in.rank(1) > in.rank(0) &&
        differ(product(in.shape(1)), 1)) {
      fail(ErrorCode::InvalidArgument, "cannot broadcast {} to {} from axis {}.", in.describe(1),
           in.describe(0), axis_);
    }
  }

  void expand(Expansion& parts) const override {
    Edge* const a = parts.input(0);
    Edge* b = parts.input(1);
    if (!a->shape || !b->shape)
      fail(ErrorCode::NotImplemented, "needs to know its inputs' ranks at load to use 'axis'.");

    const std::size_t rank = a->shape->size() - resolve_axis(axis_, a->shape->size());
    Extents new_axes;
    for (std::size_t axis = b->shape->size(); axis < rank; ++axis)
      new_axes.push_back(static_cast<Index>(axis));
    if (!new_axes.empty()) b = parts.add("Unsqueeze", {b, parts.integers(new_axes)});
    parts.output(0, parts.add(parts.node().op_type, {a, b}));
  }

 private:
  Index axis_;
};

}  // namespace

std::unique_ptr<Operator> make_old_broadcast(Index axis) {
  return std::make_unique<OldBroadcast>(axis);
}

}  // namespace redshank::ops
