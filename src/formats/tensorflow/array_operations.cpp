// Operations that make, measure and rearrange tensors.

#include <algorithm>
#include <ranges>

#include "formats/tensorflow/operation.h"
#include "value/tensor.h"

namespace redshank::formats::tensorflow {
namespace {

using enum ElementType;

Terms shapes(const Operation& operation) {
  Terms all = operation.inputs;
  for (Term& x : all) x = x.sizes(0).cast(operation.node.type("out_type", Int32));
  return all;
}

Terms size(const Operation& operation) {
  return {operation.input(0).apply("Size").cast(operation.node.type("out_type", Int32))};
}

Terms rank(const Operation& operation) {
  return {operation.translation.constant(scalar_of(operation.input(0).rank())).cast(Int32)};
}

Term expand(Term x, Term shape) { return x.apply("Expand", {shape.cast(Int64)}); }

Terms filled_like(const Operation& operation) {
  const Term x = operation.input(0);
  return {expand(x.like(operation.node.op == "OnesLike" ? 1 : 0), x.sizes(0))};
}

Terms one_hot(const Operation& operation) {
  const Term places = operation.input(0).cast(Int64);
  const Term spread = places.unsqueeze({operation.node.integer("axis", -1)});
  const Term classes =
      aligned(count_to(operation.input(1).cast(Int64)), spread, operation.node.integer("axis", -1));
  return {
      spread.apply("Equal", {classes}).apply("Where", {operation.input(2), operation.input(3)})};
}

/// What has the same elements in the same order, before axes of one were moved or removed.
Term before_ones_moved(Term x) {
  if (const Term source = x.made_by("Squeeze")) return source;

  Integers order = x.transposition();
  if (order.empty()) return x;
  const Term source = x.made_by("Transpose");
  std::erase_if(order, [&](Index axis) { return source.dim(axis) == 1; });
  return std::ranges::is_sorted(order) ? source : x;
}

/// Squeeze-and-excite drops a pooled image's axes, and puts them back in order to convolve it.
Terms reshape(const Operation& operation) {
  const Term source = before_ones_moved(operation.input(0));
  const Term result = source.reshape(operation.input(1));
  if (!result.has_rank() || !source.has_rank() || source.rank() != 4) return {result};

  // The batch is not compared, as it is whatever the other sizes leave.
  const Term moved = source.transpose({0, 2, 3, 1});
  const bool is_pooled = source.dim(2) == 1 && source.dim(3) == 1;
  return {is_pooled && result.rank() == 4 &&
                  std::ranges::equal(moved.shape().slice(1), result.shape().slice(1))
              ? moved
              : result};
}

Terms squeeze(const Operation& operation) {
  const Term x = operation.input(0);
  const Integers axes = operation.node.integers("squeeze_dims");
  return {axes.empty() ? without_ones(x) : x.squeeze(axes)};
}

Terms pack(const Operation& operation) {
  const Index axis = operation.node.integer("axis");
  Terms parts = operation.inputs;
  for (Term& part : parts) part = part.unsqueeze({axis});
  return {concat(parts, axis)};
}

Terms unpack(const Operation& operation) {
  const Term x = operation.input(0);
  const Index axis = operation.node.integer("axis");
  const Index count = operation.node.integer("num");
  if (differ(x.dim(axis), count))
    fail(ErrorCode::InvalidGraph, "cannot take {} parts from {}.", count, to_string(x.shape()));

  Terms parts;
  for (Index i = 0; i < count; ++i) parts.push_back(x.pick(axis, i));
  return parts;
}

/// The axis is the first input of the first version, and the last of the second.
Terms join(const Operation& operation) {
  Terms parts = operation.inputs;
  const std::size_t place = operation.node.op == "Concat" || parts.empty() ? 0 : parts.size() - 1;
  const Index axis = operation.input(place).integer();
  parts.erase(parts.begin() + static_cast<Index>(place));

  const Arrangement layout(parts);
  return {layout.result(concat(layout.operands(parts), layout.axis(axis)))};
}

Terms split(const Operation& operation) {
  const Arrangement layout({operation.input(1)});
  Terms parts =
      split_evenly(layout.operand(operation.input(1)), layout.axis(operation.input(0).integer()),
                   operation.node.integer("num_split"));
  for (Term& part : parts) part = layout.result(part);
  return parts;
}

/// One size may be -1, for the rest. The parts after it are counted from the end.
Terms split_unevenly(const Operation& operation) {
  const Arrangement layout({operation.input(0)});
  const Term x = layout.operand(operation.input(0));
  const Index axis = layout.axis(operation.input(2).integer());
  const Integers sizes = operation.input(1).integers();

  Index total = 0;
  for (const Index part : sizes) total = checked_add(total, std::max<Index>(part, 0));
  Terms parts;
  bool from_end = false;
  for (Index start = 0; const Index part : sizes) {
    const Index end = start + std::max<Index>(part, 0);
    const auto bound = [&](Index place) { return place == total ? kEnd : place - total; };
    const Index first = from_end ? bound(start) : start;
    from_end = from_end || part < 0;
    parts.push_back(layout.result(x.slice(axis, first, from_end ? bound(end) : end)));
    start = end;
  }
  return parts;
}

/// A size of -1 reaches the end.
Terms slice(const Operation& operation) {
  const Arrangement layout({operation.input(0)});
  const Term x = layout.operand(operation.input(0));
  const Term starts = layout.per_axis(operation.input(1)).cast(Int64);
  const Term sizes = layout.per_axis(operation.input(2)).cast(Int64);
  const Term is_open = sizes.apply("Equal", {sizes.like(-1)});
  const Term ends = is_open.apply("Where", {sizes.list({kEnd}), starts + sizes});
  return {layout.result(x.apply("Slice", {starts, ends}))};
}

/// NumPy's indexing. Entry i of the three lists is a range, unless bit i of a mask makes it
/// something else.
class StridedSlice {
 public:
  explicit StridedSlice(const Operation& operation)
      : node_(operation.node),
        x_(operation.input(0)),
        begin_(operation.input(1).cast(Int64)),
        end_(operation.input(2).cast(Int64)),
        steps_(operation.input(3).integers()) {
    const Index count = std::ssize(steps_);
    if (count > 32)
      fail(ErrorCode::InvalidGraph, "has {} indices, but its masks have 32 bits.", count);
    Index named = 0;
    for (Index i = 0; i < count; ++i)
      named += has("ellipsis_mask", i) || has("new_axis_mask", i) ? 0 : 1;

    Index axis = 0;
    for (Index i = 0; i < count; ++i) {
      if (has("ellipsis_mask", i)) {
        axis += x_.rank() - named;
      } else if (has("new_axis_mask", i)) {
        added_.push_back(axis - std::ssize(picks_) + std::ssize(added_));
      } else if (has("shrink_axis_mask", i)) {
        picks_.emplace_back(axis++, begin_.pick(0, i));
      } else {
        add_range(i, axis++);
      }
    }
  }

  [[nodiscard]] Term result() const {
    Term y = x_;
    if (!axes_.empty()) {
      const Arrangement layout({y});
      y = layout.result(layout.operand(y).apply(
          "Slice",
          {concat(starts_, 0), concat(ends_, 0), y.list(layout.axes(axes_)), y.list(strides_)}));
    }
    for (const auto& [axis, place] : std::views::reverse(picks_)) y = y.gather(axis, place);
    return y.unsqueeze(added_);
  }

 private:
  [[nodiscard]] bool has(std::string_view mask, Index i) const {
    return ((node_.integer(mask) >> i) & 1) != 0;
  }

  void add_range(Index i, Index axis) {
    const Index step = steps_[i];
    if (has("begin_mask", i) && has("end_mask", i) && step == 1) return;
    starts_.push_back(has("begin_mask", i) ? x_.list({step > 0 ? 0 : -1})
                                           : begin_.slice(0, i, i + 1));
    ends_.push_back(has("end_mask", i) ? x_.list({step > 0 ? kEnd : -kEnd})
                                       : end_.slice(0, i, i + 1));
    axes_.push_back(axis);
    strides_.push_back(step);
  }

  const NodeDef& node_;
  Term x_;
  Term begin_;
  Term end_;
  Integers steps_;

  Terms starts_;
  Terms ends_;
  Integers axes_;
  Integers strides_;
  std::vector<std::pair<Index, Term>> picks_;
  Integers added_;
};

Terms reverse(const Operation& operation) {
  const Arrangement layout({operation.input(0)});
  Term x = layout.operand(operation.input(0));
  for (const Index axis : layout.axes(operation.input(1).integers()))
    x = x.slice(axis, -1, -kEnd, -1);
  return {layout.result(x)};
}

Terms tile(const Operation& operation) {
  const Arrangement layout({operation.input(0)});
  return {layout.result(layout.operand(operation.input(0))
                            .apply("Tile", {layout.per_axis(operation.input(1)).cast(Int64)}))};
}

Terms gather(const Operation& operation) {
  if (operation.node.integer("batch_dims") != 0) fail(ErrorCode::NotImplemented, "has batch_dims.");
  return {operation.input(0).gather(operation.inputs.size() > 2 ? operation.input(2).integer() : 0,
                                    operation.input(1))};
}

Terms pad_with_value(const Operation& operation) {
  return {pad(operation.input(0), operation.input(1), "constant",
              operation.inputs.size() > 2 ? operation.input(2) : Term())};
}

/// ONNX has no mirror that repeats the edge, so that is made of reversed slices.
Terms mirror_pad(const Operation& operation) {
  if (choose("mode", operation.node.word("mode"), {"REFLECT", "SYMMETRIC"}) == 0)
    return {pad(operation.input(0), operation.input(1), "reflect")};

  const Arrangement layout({operation.input(0)});
  Term x = layout.operand(operation.input(0));
  const Integers pads = layout.per_axis(operation.input(1)).cast(Int32).integers();
  for (Index axis = 0; axis < std::ssize(pads) / 2; ++axis) {
    Terms parts{x};
    if (const Index before = pads[2 * axis]; before > 0)
      parts.insert(parts.begin(), x.slice(axis, before - 1, -kEnd, -1));
    if (const Index after = pads[2 * axis + 1]; after > 0)
      parts.push_back(x.slice(axis, -1, -1 - after, -1));
    x = concat(parts, axis);
  }
  return {layout.result(x)};
}

using Op = const Operation&;

constexpr OperationType kOperations[] = {
    {"BroadcastTo", [](Op op) -> Terms { return {expand(op.input(0), op.input(1))}; }},
    {"CheckNumerics EnsureShape Identity PlaceholderWithDefault PreventGradient ReadVariableOp "
     "Snapshot StopGradient",
     [](Op op) -> Terms { return {op.input(0)}; }},
    {"Concat ConcatV2", join},
    {"ExpandDims", [](Op op) -> Terms { return {op.input(0).unsqueeze({op.input(1).integer()})}; }},
    {"Fill", [](Op op) -> Terms { return {expand(op.input(1), op.input(0))}; }},
    {"Gather GatherV2", gather},
    {"GatherNd",
     [](Op op) -> Terms { return {op.input(0).apply("GatherND", {op.input(1).cast(Int64)})}; }},
    {"IdentityN", [](Op op) { return op.inputs; }},
    {"MirrorPad", mirror_pad},
    {"OneHot", one_hot},
    {"OnesLike ZerosLike", filled_like},
    {"Pack", pack},
    {"Pad PadV2", pad_with_value},
    {"Range", [](Op op) { return op.translation.add("Range", op.inputs, {}); }},
    {"Rank", rank},
    {"Reshape", reshape},
    {"ReverseV2", reverse},
    {"Shape ShapeN", shapes},
    {"Size", size},
    {"Slice", slice},
    {"Split", split},
    {"SplitV", split_unevenly},
    {"Squeeze", squeeze},
    {"StridedSlice", [](Op op) -> Terms { return {StridedSlice(op).result()}; }},
    {"Tile", tile},
    {"Transpose", [](Op op) -> Terms { return {op.input(0).transpose(op.input(1).integers())}; }},
    {"Unpack", unpack},
};

}  // namespace

std::span<const OperationType> array_operations() { return kOperations; }

}  // namespace redshank::formats::tensorflow
