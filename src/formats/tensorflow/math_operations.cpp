// Arithmetic, activations, products and reductions.

#include <algorithm>

#include "base/element_types.h"
#include "formats/tensorflow/operation.h"

namespace redshank::formats::tensorflow {
namespace {

using Name = std::pair<std::string_view, std::string_view>;

/// The operations that ONNX has under another name.
constexpr Name kNames[] = {{"AddN", "Add"},
                           {"AddV2", "Add"},
                           {"BiasAddV1", "Add"},
                           {"GreaterEqual", "GreaterOrEqual"},
                           {"Inv", "Reciprocal"},
                           {"IsNan", "IsNaN"},
                           {"LessEqual", "LessOrEqual"},
                           {"LogicalAnd", "And"},
                           {"LogicalNot", "Not"},
                           {"LogicalOr", "Or"},
                           {"Maximum", "Max"},
                           {"Minimum", "Min"},
                           {"RealDiv", "Div"},
                           {"Rint", "Round"}};

std::string onnx_name(const Operation& operation) {
  const auto* const found = std::ranges::find(kNames, operation.node.op, &Name::first);
  return std::string(found != std::end(kNames) ? found->second : operation.node.op);
}

/// Applies a function of the inputs that broadcasts them, in whichever layout they come.
Terms elementwise(const Operation& operation, std::size_t count,
                  const std::function<Term(const Terms&)>& function) {
  input_at(operation.inputs, count - 1);
  const Arrangement layout(operation.inputs);
  return {layout.result(function(layout.operands(operation.inputs)))};
}

template <Term (*kFunction)(Term)>
Terms unary(const Operation& operation) {
  return elementwise(operation, 1, [](const Terms& x) { return kFunction(x[0]); });
}

template <Term (*kFunction)(Term, Term)>
Terms binary(const Operation& operation) {
  return elementwise(operation, 2, [](const Terms& x) { return kFunction(x[0], x[1]); });
}

Terms same_unary(const Operation& operation) {
  return elementwise(operation, 1,
                     [&](const Terms& x) { return x[0].apply(onnx_name(operation)); });
}

Terms same_binary(const Operation& operation) {
  return elementwise(operation, 1,
                     [&](const Terms& x) { return combine(onnx_name(operation), x); });
}

Term square(Term x) { return x * x; }
Term rsqrt(Term x) { return x.apply("Sqrt").apply("Reciprocal"); }
Term log1p(Term x) { return (x + 1).apply("Log"); }
Term erfc(Term x) { return x.like(1) - x.apply("Erf"); }
Term relu6(Term x) { return x.clip(0, 6); }
Term squared_difference(Term a, Term b) { return square(a - b); }
Term not_equal(Term a, Term b) { return a.apply("Equal", {b}).apply("Not"); }

Term divide_or_zero(Term a, Term b) {
  return b.apply("Equal", {b.like(0)}).apply("Where", {b.like(0), a / b});
}

Term floor_mod(Term a, Term b) {
  return kIntegers.contains(a.type()) ? a.apply("Mod", {b}) : a - (a / b).apply("Floor") * b;
}

Term floor_divide(Term a, Term b) {
  if (!kIntegers.contains(a.type())) return (a / b).apply("Floor");

  // Between sizes, the plain quotient is the same, and the engine can follow it.
  const auto is_nonnegative = [](Term x) {
    if (x.is_constant() && x.edge()->constant.size() == 1 && kIndices.contains(x.type()))
      return x.integer() >= 0;
    return x.edge()->elements && std::ranges::all_of(*x.edge()->elements, &Dim::is_nonnegative);
  };
  return (is_nonnegative(a) && is_nonnegative(b) ? a : a - floor_mod(a, b)) / b;
}

Terms leaky_relu(const Operation& operation) {
  return elementwise(operation, 1, [&](const Terms& x) {
    return x[0].apply("LeakyRelu", {}, {{"alpha", operation.node.real("alpha", 0.2F)}});
  });
}

Terms cast(const Operation& operation) {
  return elementwise(operation, 1,
                     [&](const Terms& x) { return x[0].cast(operation.node.type("DstT")); });
}

Terms clip(const Operation& operation) {
  return elementwise(operation, 3,
                     [](const Terms& x) { return x[0].apply("Min", {x[2]}).apply("Max", {x[1]}); });
}

Terms bias_add(const Operation& operation) {
  const Term x = operation.input(0);
  if (operation.node.word("data_format") == "NCHW") return {x + aligned(operation.input(1), x, 1)};
  return elementwise(operation, 2, [](const Terms& terms) { return terms[0] + terms[1]; });
}

/// The first version's condition may choose whole rows.
Terms select(const Operation& operation) {
  if (operation.node.op == "Select") {
    const Term yes = operation.input(1);
    return {aligned(operation.input(0), yes, 0).apply("Where", {yes, operation.input(2)})};
  }
  return elementwise(operation, 3,
                     [](const Terms& x) { return x[0].apply("Where", {x[1], x[2]}); });
}

/// For weights that the graph transforms have stored as bytes.
Terms dequantize(const Operation& operation) {
  const Term codes = operation.input(0);
  if (codes.type() != ElementType::UInt8 || operation.node.integer("axis", -1) != -1)
    fail(ErrorCode::NotImplemented, "is not of quint8 with one range.");
  const Term low = operation.input(1);
  const Term step = (operation.input(2) - low) / 255;
  const bool rounds = choose("mode", operation.node.word("mode", "MIN_COMBINED"),
                             {"MIN_COMBINED", "MIN_FIRST"}) == 1;

  const Term rounded = divide_or_zero(low, step).apply("Round") * step;
  const Term is_flat = step.apply("Equal", {step.like(0)});
  return {codes.cast(low.type()) * step + (rounds ? is_flat.apply("Where", {low, rounded}) : low)};
}

Terms matmul(const Operation& operation) {
  const auto side = [&](std::size_t i, std::string_view plain, std::string_view batched) {
    const bool is_plain = operation.node.op == "MatMul";
    const Term x =
        is_plain ? operation.translation.with_rank(operation.input(i), 2) : operation.input(i);
    return operation.node.flag(is_plain ? plain : batched) ? swap_axes(x, -1, -2) : x;
  };
  const Term a = side(0, "transpose_a", "adj_x");
  return {a.apply("MatMul", {side(1, "transpose_b", "adj_y")})};
}

Terms einsum(const Operation& operation) {
  return operation.translation.add("Einsum", operation.inputs,
                                   {{"equation", std::string(operation.node.word("equation"))}});
}

Terms softmax(const Operation& operation) {
  const Arrangement layout({operation.input(0)});
  return {layout.result(layout.operand(operation.input(0))
                            .apply(onnx_name(operation), {}, {{"axis", layout.axis(-1)}}))};
}

Terms reduce(const Operation& operation) {
  const Term x = operation.input(0);
  const Integers axes = operation.input(1).integers();
  const std::string_view op = operation.node.op;
  const Arrangement layout({x});

  // ONNX reduces booleans only from opset 20.
  const bool is_logical = is_among(op, "All Any");
  std::string name = text("Reduce{}", op);
  if (is_logical) name = op == "All" ? "ReduceMin" : "ReduceMax";
  const Term numbers = is_logical ? layout.operand(x).cast(ElementType::Int32) : layout.operand(x);
  const Term kept = layout.result(numbers.reduce(name, layout.axes(axes)).cast(x.type()));
  return {operation.node.flag("keep_dims") ? kept : kept.squeeze(axes)};
}

Terms arg_extreme(const Operation& operation) {
  const Arrangement layout({operation.input(0)});
  const Index axis = operation.input(1).integer();
  const Term places = layout.operand(operation.input(0))
                          .apply(onnx_name(operation), {}, {{"axis", layout.axis(axis)}});
  return {layout.result(places.cast(operation.node.type("output_type", ElementType::Int64)))
              .squeeze({axis})};
}

Terms top_k(const Operation& operation) {
  const Term count = operation.input(1).cast(ElementType::Int64).reshape(Integers{1});
  const Terms best = operation.translation.add("TopK", {operation.input(0), count}, {}, 2);
  return {best[0], best[1].cast(operation.node.type("index_type", ElementType::Int32))};
}

Terms cumulative_sum(const Operation& operation) {
  const NodeDef& node = operation.node;
  return {operation.input(0).apply("CumSum", {operation.input(1)},
                                   {{"exclusive", Index{node.flag("exclusive") ? 1 : 0}},
                                    {"reverse", Index{node.flag("reverse") ? 1 : 0}}})};
}

constexpr OperationType kOperations[] = {
    {"Abs Atan Ceil Cos Elu Erf Exp Floor Inv IsNan Log LogicalNot Neg Reciprocal Relu Rint Round "
     "Sigmoid "
     "Sign Sin Softplus Sqrt Tan Tanh",
     same_unary},
    {"Add AddN AddV2 BiasAddV1 Div Equal Greater GreaterEqual Less LessEqual LogicalAnd LogicalOr "
     "Maximum "
     "Minimum Mul Pow RealDiv Sub",
     same_binary},
    {"All Any Max Mean Min Prod Sum", reduce},
    {"ArgMax ArgMin", arg_extreme},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3 MatMul", matmul},
    {"BiasAdd", bias_add},
    {"Cast", cast},
    {"ClipByValue", clip},
    {"Cumsum", cumulative_sum},
    {"Dequantize", dequantize},
    {"DivNoNan", binary<divide_or_zero>},
    {"Einsum", einsum},
    {"Erfc", unary<erfc>},
    {"FloorDiv", binary<floor_divide>},
    {"FloorMod", binary<floor_mod>},
    {"LeakyRelu", leaky_relu},
    {"Log1p", unary<log1p>},
    {"LogSoftmax Softmax", softmax},
    {"NotEqual", binary<not_equal>},
    {"Relu6", unary<relu6>},
    {"Rsqrt", unary<rsqrt>},
    {"Select SelectV2", select},
    {"Selu", unary<selu>},
    {"Softsign", unary<softsign>},
    {"Square", unary<square>},
    {"SquaredDifference", binary<squared_difference>},
    {"TopKV2", top_k},
};

}  // namespace

std::span<const OperationType> math_operations() { return kOperations; }

}  // namespace redshank::formats::tensorflow
