// Arithmetic on tensors, and rearranging them.

#include <algorithm>
#include <array>

#include "base/spelling.h"
#include "formats/mxnet/operation.h"

namespace redshank::formats::mxnet {
namespace {

/// Each has many names: _Plus, _plus, elemwise_add, broadcast_add, _PlusScalar and _plus_scalar.
Terms arithmetic(const Operation& operation) {
  constexpr std::pair<std::string_view, const char*> kStems[] = {
      {"plus", "Add"}, {"add", "Add"}, {"sum", "Add"},   {"minus", "Sub"},   {"sub", "Sub"},
      {"mul", "Mul"},  {"div", "Div"}, {"power", "Pow"}, {"maximum", "Max"}, {"minimum", "Min"}};
  const std::string name = lower_case(operation.type);
  const auto* const stem = std::ranges::find_if(
      kStems, [&](const auto& entry) { return name.find(entry.first) != std::string::npos; });
  if (!name.ends_with("scalar")) return {combine(stem->second, operation.inputs)};

  const Term x = operation.input(0);
  const double scalar = operation.settings.real("scalar", 0);

  // Older models spell Relu and Relu6 with these. As clips, they are fused into a convolution.
  const Term rectified = x.made_by("Relu");
  if (stem->first == "maximum" && scalar == 0) return {x.apply("Relu")};
  if (stem->first == "minimum" && scalar >= 0 && rectified) return {rectified.clip(0, scalar)};
  return {name.starts_with("_r") ? x.like(scalar).apply(stem->second, {x})
                                 : x.apply(stem->second, {x.like(scalar)})};
}

/// Those that ONNX names with a capital.
Terms unary(const Operation& operation) {
  std::string name(operation.type == "negative" ? "neg" : operation.type);
  name[0] += 'A' - 'a';
  return {operation.input(0).apply(name)};
}

Terms hard_sigmoid(const Operation& operation) {
  const Settings& settings = operation.settings;
  return {operation.input(0).apply("HardSigmoid", {},
                                   {{"alpha", static_cast<float>(settings.real("alpha", 0.2))},
                                    {"beta", static_cast<float>(settings.real("beta", 0.5))}})};
}

Terms cast(const Operation& operation) {
  using enum ElementType;
  const std::size_t type =
      choose("dtype", operation.settings.word("dtype"),
             {"float32", "float64", "float16", "uint8", "int32", "int8", "int64"});
  return {operation.input(0).cast(
      std::array{Float32, Float64, Float16, UInt8, Int32, Int8, Int64}[type])};
}

/// A reduction of every axis still has one.
Terms reduce(const Operation& operation) {
  const Settings& settings = operation.settings;
  const Term x = operation.input(0);
  const Integers named = settings.integers("axis");
  Integers axes = axes_between(0, x.rank());
  std::erase_if(axes, [&](Index axis) {
    const bool is_named =
        std::ranges::any_of(named, [&](Index any) { return x.axis(any) == axis; });
    return !named.empty() && is_named == settings.flag("exclude");
  });

  std::string name(operation.type);
  name[0] += 'A' - 'a';
  const Term result = x.reduce("Reduce" + name, axes, settings.flag("keepdims"));
  return {result.rank() == 0 ? result.unsqueeze({0}) : result};
}

Terms multiply(const Operation& operation) {
  const auto side = [&](std::size_t i, std::string_view transposes) {
    const Term x = operation.input(i);
    if (operation.type == "dot" && x.rank() != 2)
      fail(ErrorCode::NotImplemented, "is not of two matrices.");
    return operation.settings.flag(transposes) ? swap_axes(x, -1, -2) : x;
  };
  const Term a = side(0, "transpose_a");
  return {a.apply("MatMul", {side(1, "transpose_b")})};
}

/// Beside sizes, the codes are: 0 keeps an axis, -1 takes what is left, -2 keeps all the remaining
/// axes, -3 joins two, and -4 splits one into the next two sizes.
Terms reshape(const Operation& operation) {
  const Term x = operation.input(0);
  Integers codes = operation.settings.integers("shape");
  if (codes.empty()) codes = operation.settings.integers("target_shape");
  const bool is_reversed = operation.settings.flag("reverse");
  const auto in_order = [&](Term list) {
    return is_reversed ? list.slice(0, -1, -kEnd, -1) : list;
  };
  if (is_reversed) std::ranges::reverse(codes);

  const Term sizes = in_order(x.sizes(0));
  Index axis = 0;
  const auto next = [&] { return sizes.gather(0, x.list({axis++})); };
  Terms target;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == 0) {
      target.push_back(next());
    } else if (codes[i] == -2) {
      target.push_back(sizes.slice(0, std::exchange(axis, x.rank()), kEnd));
    } else if (codes[i] == -3) {
      const Term first = next();
      target.push_back(first * next());
    } else if (codes[i] == -4 && i + 2 < codes.size()) {
      const Term whole = next();
      const auto part = [&](Index own, Index other) {
        return own == -1 ? whole / x.list({other}) : x.list({own});
      };
      target.insert(target.end(),
                    {part(codes[i + 1], codes[i + 2]), part(codes[i + 2], codes[i + 1])});
      i += 2;
    } else {
      target.push_back(x.list({codes[i]}));
      ++axis;
    }
  }
  return {x.reshape(in_order(concat(target, 0)))};
}

Terms transpose(const Operation& operation) {
  const Term x = operation.input(0);
  Integers order = operation.settings.integers("axes");
  if (!order.empty()) return {x.transpose(order)};
  order = axes_between(0, x.rank());
  std::ranges::reverse(order);
  return {x.transpose(order)};
}

Terms squeeze(const Operation& operation) {
  const Integers axes = operation.settings.integers("axis");
  return {axes.empty() ? without_ones(operation.input(0)) : operation.input(0).squeeze(axes)};
}

Terms split(const Operation& operation) {
  const Index axis = operation.settings.integer("axis", 1);
  Terms parts = split_evenly(operation.input(0), axis, operation.settings.integer("num_outputs"));
  if (!operation.settings.flag("squeeze_axis")) return parts;
  for (Term& part : parts) part = part.squeeze({axis});
  return parts;
}

Terms slice(const Operation& operation) {
  const auto starts = operation.settings.integers_or_none("begin");
  auto ends = operation.settings.integers_or_none("end");
  auto steps = operation.settings.integers_or_none("step");
  ends.resize(starts.size());
  steps.resize(starts.size());

  Term x = operation.input(0);
  for (Index axis = 0; axis < std::ssize(starts); ++axis) {
    const Index step = steps[axis].value_or(1);
    x = x.slice(axis, starts[axis].value_or(step > 0 ? 0 : -1),
                ends[axis].value_or(step > 0 ? kEnd : -kEnd), step);
  }
  return {x};
}

Terms slice_axis(const Operation& operation) {
  const Settings& settings = operation.settings;
  return {operation.input(0).slice(settings.integer("axis"), settings.integer("begin"),
                                   settings.integer("end", kEnd))};
}

Terms slice_like(const Operation& operation) {
  const Term x = operation.input(0);
  Integers axes = operation.settings.integers("axes");
  if (axes.empty()) axes = axes_between(0, x.rank());
  for (Index& axis : axes) axis = x.axis(axis);
  return {cropped(x, axes, Integers(axes.size(), 0),
                  operation.input(1).sizes(0).gather(0, x.list(axes)))};
}

Terms pad(const Operation& operation) {
  const Settings& settings = operation.settings;
  const Term x = operation.input(0);
  const std::string mode(settings.word("mode"));
  const bool has_value = choose("mode", mode, {"constant", "edge reflect"}) == 0;
  const Term pads = x.list(settings.integers("pad_width"))
                        .reshape(Integers{-1, 2})
                        .transpose({1, 0})
                        .reshape(Integers{-1});
  return {x.apply("Pad", {pads, has_value ? x.like(settings.real("constant_value", 0)) : Term()},
                  {{"mode", mode}})};
}

Terms tile(const Operation& operation) {
  Integers counts = operation.settings.integers("reps");
  const Term x =
      operation.input(0).unsqueeze(axes_between(0, std::ssize(counts) - operation.input(0).rank()));
  counts.insert(counts.begin(), x.rank() - std::ssize(counts), 1);
  return {x.apply("Tile", {x.list(counts)})};
}

using Op = const Operation&;

constexpr OperationType kOperations[] = {
    {"ElementWiseSum _Div _DivScalar _Maximum _MaximumScalar _Minimum _MinimumScalar _Minus "
     "_MinusScalar _Mul "
     "_MulScalar _Plus _PlusScalar _Power _PowerScalar _RDivScalar _RMinusScalar _add _div "
     "_div_scalar _maximum "
     "_maximum_scalar _minimum _minimum_scalar _minus _minus_scalar _mul _mul_scalar _plus "
     "_plus_scalar _power "
     "_power_scalar _rdiv_scalar _rminus_scalar _rpower_scalar _sub add_n broadcast_add "
     "broadcast_div "
     "broadcast_maximum broadcast_minimum broadcast_minus broadcast_mul broadcast_plus "
     "broadcast_power "
     "broadcast_sub elemwise_add elemwise_div elemwise_mul elemwise_sub",
     arithmetic},
    {"BlockGrad MakeLoss _copy identity make_loss stop_gradient",
     [](Op op) -> Terms { return {op.input(0)}; }},
    {"Cast amp_cast cast", cast},
    {"Concat concat",
     [](Op op) -> Terms { return {concat(op.inputs, op.settings.integer("dim", 1))}; }},
    {"Flatten flatten", [](Op op) -> Terms { return {op.input(0).apply("Flatten")}; }},
    {"Pad pad", pad},
    {"Reshape reshape", reshape},
    {"SliceChannel split", split},
    {"SwapAxis swapaxes",
     [](Op op) -> Terms {
       return {
           swap_axes(op.input(0), op.settings.integer("dim1", 0), op.settings.integer("dim2", 0))};
     }},
    {"abs ceil cos erf exp floor log negative reciprocal relu sigmoid sign sin sqrt tanh", unary},
    {"batch_dot dot", multiply},
    {"clip",
     [](Op op) -> Terms {
       return {op.input(0).clip(op.settings.real("a_min", 0), op.settings.real("a_max", 0))};
     }},
    {"expand_dims",
     [](Op op) -> Terms { return {op.input(0).unsqueeze({op.settings.integer("axis")})}; }},
    {"hard_sigmoid", hard_sigmoid},
    {"max mean min prod sum", reduce},
    {"rsqrt", [](Op op) -> Terms { return {op.input(0).apply("Sqrt").apply("Reciprocal")}; }},
    {"slice", slice},
    {"slice_axis", slice_axis},
    {"slice_like", slice_like},
    {"square", [](Op op) -> Terms { return {op.input(0) * op.input(0)}; }},
    {"squeeze", squeeze},
    {"tile", tile},
    {"transpose", transpose},
};

}  // namespace

std::span<const OperationType> tensor_operations() { return kOperations; }

}  // namespace redshank::formats::mxnet
