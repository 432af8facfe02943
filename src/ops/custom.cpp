#include "ops/custom.h"

#include <utility>

#include "compute/copy.h"
#include "graph/misfit.h"
#include "ops/data_dependent.h"

namespace redshank::ops {
namespace {

thread_local Crew* current_crew = nullptr;

/// Runs the host's code, whose errors are sentences of their own.
template <typename Action>
decltype(auto) in_host(const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.code(), "failed: {}", error.what());
  }
}

/// The host may keep what it is shown, so it gets none of a mapped file.
Tensor own_copy(const Tensor& tensor) {
  Crew alone;
  return compute::dense_copy(tensor, alone);
}

AttributeValue public_value(std::string_view name, const Attribute& attribute) {
  return std::visit(
      [&]<typename T>(const T& value) -> AttributeValue {
        if constexpr (std::is_same_v<T, Tensor>) {
          return own_copy(value);
        } else if constexpr (std::is_constructible_v<AttributeValue, std::in_place_type_t<T>, T>) {
          return value;
        } else {
          fail(ErrorCode::NotImplemented, "has a type as '{}', which no custom operator can read.",
               name);
        }
      },
      attribute);
}

ValueInfo describe(const Edge* edge) {
  if (edge == nullptr) return {};
  ValueInfo info{.name = edge->name, .type = edge->type, .containers = edge->containers};
  if (edge->shape && edge->containers.empty()) {
    info.shape.emplace();
    for (const Dim dim : *edge->shape)
      info.shape->push_back(dim.is_number() ? Dimension{dim.number()} : Dimension{});
  }
  return info;
}

/// The node as the host's rule first sees it.
NodeInfo describe(const Node& node) {
  NodeInfo info{.name = node.name, .opset = node.opset};
  for (const auto& [name, attribute] : node.attributes.entries())
    info.attributes.emplace(name, public_value(name, attribute));
  for (const Edge* input : node.inputs) info.inputs.push_back(describe(input));

  const ValueInfo first = describe(node.input(0));
  for (const Edge* output : node.outputs) {
    info.outputs.push_back({.name = output != nullptr ? output->name : "",
                            .type = first.type,
                            .containers = first.containers});
  }
  return info;
}

Shape shape_of(const std::vector<Dimension>& dimensions) {
  Shape shape;
  for (const Dimension& dimension : dimensions) {
    const Index size = dimension.size.value_or(-1);
    shape.push_back(size >= 0 ? Dim(size) : Dim::unknown());
  }
  return shape;
}

/// What follows the node was compiled for what the host's rule said, so a run must bear that out.
void check_result(std::size_t i, const ValueInfo& promised, const Value& result) {
  if (const auto misfit = find_misfit(result, {promised.type, promised.containers}))
    fail(ErrorCode::RuntimeException, "gave an output {} that {}.", i, *misfit);
  if (!promised.shape || !promised.containers.empty()) return;

  const Tensor tensor = result.tensor();
  const Shape wanted = shape_of(*promised.shape);
  if (shapes_differ(wanted, to_shape(tensor.shape()))) {
    fail(ErrorCode::RuntimeException, "gave {} as output {}, but its shape rule gave {}.",
         to_string(tensor.shape()), i, to_string(wanted));
  }
}

class Custom final : public DataDependentOperator {
 public:
  explicit Custom(Setup& setup) : node_(describe(setup.node())) {
    for (InputUse& use : setup.uses) use.any_kind = true;
    if (const auto& rule = setup.node().custom->infer) in_host([&] { rule(node_); });
    if (node_.outputs.size() != setup.output_count()) {
      fail(ErrorCode::InvalidGraph, "has {} outputs, but its operator's rule describes {}.",
           setup.output_count(), node_.outputs.size());
    }

    for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
      ValueInfo& output = node_.outputs[i];
      if (!setup.has_output(i)) {
        output = {};
      } else if (output.type == ElementType::Undefined) {
        output.type = setup.node().output(i)->type;  // what the model declares
      }
      if (setup.has_output(i) && !kAllTypes.contains(output.type)) {
        fail(ErrorCode::InvalidGraph, "needs its operator to give the type of output {}.", i);
      }
      setup.output(i, ValueType{output.type, output.containers});
    }
  }

  void infer(Inference& in) const override {
    for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
      const ValueInfo& output = node_.outputs[i];
      if (output.shape && output.containers.empty()) in.output(i, shape_of(*output.shape));
    }
  }

  void prepare(Preparation& preparation) override {
    for (const Edge* input : preparation.node.inputs)
      node_.constants.push_back(input != nullptr && input->constant ? own_copy(input->constant)
                                                                    : Tensor{});
    function_ = in_host([&] { return preparation.node.custom->configure(node_); });
    if (!function_) fail(ErrorCode::Fail, "was given no function by its operator.");
    node_ = {.outputs = std::move(node_.outputs)};
  }

  void compute(const Invocation& call) const override {
    std::vector<Value> arguments(call.inputs.begin(), call.inputs.end());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i].is_tensor()) arguments[i] = call.tensor(i);
    }

    const Value result = invoke(arguments, call.crew);
    const Tuple results = result.is_tuple() ? result.tuple() : Tuple::of({&result, 1});
    for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
      if (node_.outputs[i].type == ElementType::Undefined) continue;
      const Value output = i < results.fields().size() ? results.fields()[i] : Value{};
      check_result(i, node_.outputs[i], output);
      call.output(i, output);
    }
  }

 private:
  Value invoke(std::span<const Value> arguments, Crew& crew) const {
    const auto restore = [outer = std::exchange(current_crew, &crew)](Crew*) {
      current_crew = outer;
    };
    const std::unique_ptr<Crew, decltype(restore)> scope(&crew, restore);
    return in_host([&] { return function_(arguments); });
  }

  NodeInfo node_;
  Function function_;
};

constexpr Definition kCustom{.name = "Custom",
                             .make = make<Custom>,
                             .inputs = {0, kAnyNumberWithGaps},
                             .outputs = {0, kAnyNumberWithGaps},
                             .widening = Widening::Never,
                             .is_random = true};

}  // namespace

const Definition& custom_definition() { return kCustom; }

Crew* custom_operator_crew() { return current_crew; }

}  // namespace redshank::ops
