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
    Edge* const b = parts.input(1);
    Edge* const own_shape = parts.add("Shape", {b});

    // A 1 for each axis of a from axis_ on, less those that b covers.
    Edge* const rank = parts.add("Shape", {parts.add("Shape", {a}, {{"start", axis_}})});
    Edge* const ones = parts.add("Slice", {parts.add("Expand", {parts.integers({1}), rank}),
                                           parts.add("Shape", {own_shape}), rank});

    Edge* const shape = parts.add("Concat", {own_shape, ones}, {{"axis", Index{0}}});
    Edge* const aligned = parts.add("Reshape", {b, shape}, {{"allowzero", Index{1}}});
    parts.output(0, parts.add(parts.node().op_type, {a, aligned}));
  }

 private:
  Index axis_;
};

}  // namespace

std::unique_ptr<Operator> make_old_broadcast(Index axis) {
  return std::make_unique<OldBroadcast>(axis);
}

}  // namespace redshank::ops
