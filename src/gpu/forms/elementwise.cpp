// Formulas, and the other elementwise operators that masks and mixed precision are made of.

#include "gpu/expressions.h"
#include "gpu/forms/form.h"
#include "gpu/map.h"
#include "ops/pointwise.h"

namespace redshank::gpu {
namespace {

using ops::Binding;
using ops::Call;
using ops::Step;
using enum ElementType;

/// The types that a kernel sees as int.
constexpr TypeSet kSmallIntegers{Bool, Int8, UInt8, Int16, UInt16, Int32};

/// A walk over the first `count` inputs. The output takes the order of the largest.
Walk bind_walk(Binding& binding, std::size_t count, std::size_t operations = 1) {
  const Extents& shape = binding.output_shape(0);
  std::vector<Extents> strides(1 + count, Extents(shape.size(), 0));
  std::size_t largest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (!binding.has_input(i) || binding.input(i).size() == 1) continue;
    strides[1 + i] = binding.input(i).broadcast_strides(shape);
    if (binding.input(i).size() > binding.input(largest).size()) largest = i;
  }
  strides[0] = binding.strided_output(0, Layout{shape, strides[1 + largest]}.order()).strides;
  binding.describe("elementwise",
                   static_cast<double>(checked_product(shape)) * static_cast<double>(operations));
  return {shape, strides};
}

Form formula_form(Context& context, const compute::Formula& formula) {
  Launch launch{};
  std::string statements;
  std::size_t value = formula.inputs;
  for (const auto& [function, a, b] : formula.instructions) {
    const auto* const unary = std::get_if<kernels::Unary>(&function);
    statements +=
        text("float4 x{} = {}; ", value,
             unary != nullptr ? unary_expression(launch, *unary, text("x{}", a), text("{}", value))
                              : binary_expression(std::get<kernels::BinaryKind>(function),
                                                  text("x{}", a), text("x{}", b)));
    ++value;
  }

  return make_form([=, &context, count = formula.inputs,
                    result = text("x{}", value - 1)](Binding& binding) -> Step {
    for (std::size_t i = 0; i < count; ++i) binding.allow_in_place(i);
    return [=, &context, walk = bind_walk(binding, count, value - count)](const Call& call) {
      map_floats(context, walk, launch, statements, result, call.inputs.first(count),
                 call.outputs[0]);
    };
  });
}

// Each of these gives an expression of x0, x1 and x2, or nothing if the device has none.

std::string as_float(ElementType from) {
  if (from == Float32) return "x0";
  if (from == Float16) return "from_float16(x0)";
  if (from == Bool) return "x0 != 0 ? 1.0f : 0.0f";
  if (from == Int64) return "from_int64(x0)";
  return kSmallIntegers.contains(from) ? "TO_FLOAT(x0)" : "";
}

std::string as_int32(ElementType from) {
  if (from == Float32 || from == Float16) return text("to_int32({})", as_float(from));
  if (from == Bool) return "x0 != 0 ? 1 : 0";
  if (from == Int64) return "x0.x";
  return kSmallIntegers.contains(from) ? "x0" : "";
}

std::string as_bool(ElementType from) {
  if (from == Float32) return "(BITS_OF(x0) & 0x7fffffff) != 0 ? 1 : 0";
  if (from == Float16) return "(x0 & 0x7fff) != 0 ? 1 : 0";
  if (from == Int64) return "(x0.x | x0.y) != 0 ? 1 : 0";
  return kSmallIntegers.contains(from) ? "x0 != 0 ? 1 : 0" : "";
}

std::string cast(ElementType from, ElementType to) {
  if (to == Float32) return as_float(from);
  if (to == Int32) return as_int32(from);
  if (to == Bool) return as_bool(from);
  if (to == Float16 && !as_float(from).empty()) return text("to_float16({})", as_float(from));
  return to == Int64 && kSmallIntegers.contains(from) ? text("widen({})", as_int32(from)) : "";
}

std::string comparison(const Node& node) {
  struct Comparison {
    std::string_view name;
    std::string_view sign;
    std::string_view of_int64;
  };
  constexpr Comparison kComparisons[] = {{"Equal", "==", "x0.x == x1.x && x0.y == x1.y"},
                                         {"Less", "<", "is_less_int64(x0, x1)"},
                                         {"Greater", ">", "is_less_int64(x1, x0)"},
                                         {"LessOrEqual", "<=", "!is_less_int64(x1, x0)"},
                                         {"GreaterOrEqual", ">=", "!is_less_int64(x0, x1)"},
                                         {"And", "&&", ""},
                                         {"Or", "||", ""},
                                         {"Xor", "!=", ""}};
  const auto* const found = std::ranges::find(kComparisons, node.op_type, &Comparison::name);
  if (found == std::end(kComparisons)) return {};

  const ElementType type = node.inputs[0]->type;
  if (type == Int64) return text("{} ? 1 : 0", found->of_int64);
  if (type == Bool) return text("(x0 != 0) {} (x1 != 0) ? 1 : 0", found->sign);
  if (type == Float32) return text("!is_nan(x0) && !is_nan(x1) && x0 {} x1 ? 1 : 0", found->sign);
  return kSmallIntegers.contains(type) ? text("x0 {} x1 ? 1 : 0", found->sign) : "";
}

std::string function_of_floats(const Node& node) {
  constexpr std::pair<std::string_view, std::string_view> kFunctions[] = {
      {"Ceil", "ceil(x0)"},
      {"Floor", "floor(x0)"},
      {"IsNaN", "is_nan(x0) ? 1 : 0"},
      {"Pow", "power(x0, x1)"},
      {"Round", "ROUND_EVEN(x0)"},
      {"Sign", "is_nan(x0) ? x0 : sign(x0)"},
      // With more than one input, these are formulas.
      {"Max", "x0"},
      {"Min", "x0"},
      {"Sum", "x0"}};
  for (const auto& [name, expression] : kFunctions) {
    if (node.is(name)) return std::string(expression);
  }

  std::string result = "SPLAT(x0)";
  if (node.is("Clip")) {
    if (node.input(1) != nullptr) result = text("larger({}, SPLAT(x1))", result);
    if (node.input(2) != nullptr) result = text("smaller({}, SPLAT(x2))", result);
    return result + ".x";
  }
  if (!node.is("Mean")) return {};
  for (std::size_t i = 1; i < node.inputs.size(); ++i) result += text(" + x{}", i);
  return text("({}).x / {}.0f", result, node.inputs.size());
}

std::string expression_of(const Request& request) {
  const Node& node = request.node;
  if (!node.domain.empty() || node.inputs.empty()) return {};
  if (node.is("Cast") || node.is("CastLike"))
    return cast(node.inputs[0]->type, node.output()->type);
  if (node.is("Not")) return "x0 == 0 ? 1 : 0";
  if (node.is("Where")) return "x0 != 0 ? x1 : x2";
  if (std::string compared = comparison(node); !compared.empty()) return compared;
  return request.has_floats(node.inputs.size()) ? function_of_floats(node) : "";
}

Form general_form(const Request& request, const std::string& expression) {
  SmallVector<Element> elements;
  for (std::size_t i = 0; i < request.uses.size() && request.uses[i].by_step; ++i) {
    const Edge* const input = request.node.inputs[i];
    elements.push_back(input != nullptr ? element_of(input->type) : Element::Float);
  }
  const Element result = element_of(request.node.output()->type);

  return make_form([=, &context = request.context](Binding& binding) -> Step {
    return [=, &context, walk = bind_walk(binding, elements.size())](const Call& call) {
      SmallVector<TypedInput> inputs;
      for (const Element element : elements)
        inputs.push_back({call.inputs[inputs.size()], element});
      Launch launch{"conversions"};
      launch.write("y", call.outputs[0], result);
      map_elements(context, walk, std::move(launch), expression, inputs);
    };
  });
}

}  // namespace

Form elementwise_form(const Request& request) {
  const Node& node = request.node;
  constexpr Index kOtherBuffers = 2;  // the output, and the one for faults
  if (std::ssize(node.inputs) + kOtherBuffers > request.context.limits().buffers) return nullptr;

  if (const std::optional<compute::Formula> formula = ops::formula_of(node))
    return formula_form(request.context, *formula);
  const std::string expression = expression_of(request);
  return expression.empty() ? nullptr : general_form(request, expression);
}

}  // namespace redshank::gpu
