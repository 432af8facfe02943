#include "operators.h"

#include <nanobind/stl/string.h>

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "gil.h"
#include "names.h"
#include "session/tooling.h"
#include "values.h"

namespace redshank::python {
namespace {

/// A reference that any thread may copy and drop without the GIL.
using SharedObject = std::shared_ptr<PyObject>;

SharedObject share(nb::object object) {
  return {object.release().ptr(), [](PyObject* shared) {
            if (Py_IsInitialized() == 0) return;
            const PyGILState_STATE state = enter_python(PyGILState_Ensure);
            Py_DECREF(shared);
            PyGILState_Release(state);
          }};
}

/// Calls action(source) with the GIL, where `weak_source` is a weak reference to `source`.
template <typename Action>
auto with_source(const SharedObject& weak_source, const Action& action) {
  const WithGil locked;
  try {
    const nb::object source = nb::handle(weak_source.get())();
    if (source.is_none()) throw Error(ErrorCode::Fail, "Its Python callable no longer exists.");
    return action(source);
  } catch (nb::python_error& error) {
    throw OperatorException(std::move(error));
  }
}

nb::object to_keyword(std::int64_t number) { return nb::int_(number); }
nb::object to_keyword(float number) { return nb::float_(number); }
nb::object to_keyword(const std::string& text) { return to_name(text); }
nb::object to_keyword(const Tensor& tensor) { return to_object(tensor, Access::ReadOnly); }

template <typename Item>
nb::object to_keyword(const std::vector<Item>& items) {
  nb::list list;
  for (const Item& item : items) list.append(to_keyword(item));
  return nb::tuple(list);
}

nb::dict to_keywords(const AttributeMap& attributes) {
  nb::dict keywords;
  for (const auto& [name, attribute] : attributes) {
    keywords[to_name(name)] =
        std::visit([](const auto& value) { return to_keyword(value); }, attribute);
  }
  return keywords;
}

void infer(nb::handle source, NodeInfo& node) {
  const nb::object types = call(source.attr("declare"), nb::make_tuple(node.outputs.size()));
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (const nb::object type = types[i]; !type.is_none()) set_type(node.outputs[i], type);
  }
}

/// A copy, as the callable may use the result's memory again.
Value to_result(nb::handle object, const ValueInfo& output) {
  if (output.type == ElementType::Undefined) return {};
  Keepalive keepalive;
  const Value result = to_value(object, output, keepalive, Role::Output);
  if (output.containers.empty() && result.tensor().type() != output.type) {
    throw Error(ErrorCode::RuntimeException,
                "Output '" + output.name + "' is " +
                    std::string(to_string(result.tensor().type())) + " but must be " +
                    std::string(to_string(output.type)) +
                    ". Convert it, or register the operator with other output_types.");
  }
  return tooling::deep_copy(result);
}

/// Runs one node.
struct NodeFunction {
  Value operator()(std::span<const Value> inputs) const {
    // The callable may keep its arguments, so it gets none of the run's memory.
    std::vector<Value> arguments(constants.begin(), constants.end());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!arguments[i]) arguments[i] = tooling::deep_copy(inputs[i]);
    }
    return with_source(weak_source, [&](nb::handle source) { return invoke(source, arguments); });
  }

  [[nodiscard]] Value invoke(nb::handle source, std::span<const Value> arguments) const {
    nb::list objects;
    for (const Value& argument : arguments) objects.append(to_object(argument, Access::ReadOnly));
    const nb::object returned =
        call(source.attr("run"),
             nb::make_tuple(to_text(name), objects, nb::handle(keywords.get()), outputs.size()));

    std::vector<Value> results;
    results.reserve(outputs.size());
    for (const ValueInfo& output : outputs) {
      results.push_back(to_result(nb::object(returned[results.size()]), output));
    }
    return Tuple::of(results);
  }

  SharedObject weak_source;
  SharedObject keywords;
  std::string name;
  std::vector<Tensor> constants;
  std::vector<ValueInfo> outputs;
};

}  // namespace

CustomOperator to_operator(nb::handle source) {
  const SharedObject weak_source = share(nb::weakref(source));
  return {.domain = nb::cast<std::string>(source.attr("domain")),
          .name = nb::cast<std::string>(source.attr("name")),
          .infer =
              [weak_source](NodeInfo& node) {
                with_source(weak_source, [&](nb::handle alive) { infer(alive, node); });
              },
          .configure =
              [weak_source](const NodeInfo& node) {
                const auto convert = [&](nb::handle) {
                  return share(to_keywords(node.attributes));
                };
                return Function::of(NodeFunction{.weak_source = weak_source,
                                                 .keywords = with_source(weak_source, convert),
                                                 .name = node.name,
                                                 .constants = node.constants,
                                                 .outputs = node.outputs});
              }};
}

}  // namespace redshank::python
