#include "compute.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "gil.h"
#include "options.h"
#include "redshank/compute.h"
#include "session/tooling.h"
#include "values.h"

namespace redshank::python {
namespace {

using namespace nb::literals;

/// `object` as a value of whatever type it has. Messages call it `role` and `position`.
Value to_own_value(nb::handle object, const char* role, std::size_t position,
                   Keepalive& keepalive) {
  if (Tensor tensor = borrow_array(object)) return tensor;
  if (object.is_none()) return {};

  ValueInfo info{.name = role + (' ' + std::to_string(position))};
  set_type(info, call(nb::module_::import_("redshank._value_types").attr("type_of"),
                      nb::make_tuple(object)));
  return to_value(object, info, keepalive);
}

Tensor to_constant(nb::handle object, std::size_t position, Keepalive& keepalive) {
  const Value value = to_own_value(object, "constant", position, keepalive);
  if (!value.is_tensor()) {
    throw nb::type_error("A constant must be an array, a number, a str or nested lists of those.");
  }
  return value.tensor();
}

template <typename T>
void set_attribute(OperatorSpec& spec, const std::string& name, T value) {
  spec.attributes[name] = std::move(value);
}

void set_tensor(OperatorSpec& spec, const std::string& name, nb::handle array) {
  Keepalive keepalive;
  spec.attributes[name] = tooling::deep_copy(to_constant(array, 0, keepalive)).tensor();
}

Function configure(const OperatorSpec& spec, const std::map<std::size_t, nb::object>& constants,
                   int threads, bool optimize, const Entries& entries, const Providers& providers) {
  Keepalive keepalive;
  std::map<std::size_t, Tensor> tensors;
  for (const auto& [position, object] : constants)
    tensors[position] = to_constant(object, position, keepalive);
  return configure_operator(spec, tensors, options_of(threads, optimize, entries, providers));
}

nb::object call_function(const Function& function, const nb::tuple& objects) {
  Keepalive keepalive;
  std::vector<Value> arguments;
  arguments.reserve(objects.size());
  for (const nb::handle object : objects)
    arguments.push_back(to_own_value(object, "argument", arguments.size(), keepalive));

  const Value result = without_gil([&] { return function(arguments); });
  if (!result.is_tuple()) return to_object(result);

  nb::list fields;
  for (const Tuple tuple = result.tuple(); const Value& field : tuple.fields())
    fields.append(to_object(field));
  return nb::tuple(fields);
}

/// An axis is its size, its name or None.
GraphValue add_input(GraphBuilder& builder, std::string name, nb::handle type,
                     const std::optional<nb::list>& axes) {
  ValueInfo input{.name = std::move(name)};
  set_type(input, type);
  if (axes) {
    std::vector<Dimension>& shape = input.shape.emplace();
    for (const nb::handle axis : *axes) {
      shape.push_back(nb::isinstance<nb::str>(axis)
                          ? Dimension{.name = nb::cast<std::string>(axis)}
                          : Dimension{.size = nb::cast<std::optional<std::int64_t>>(axis)});
    }
  }
  return builder.input(std::move(input));
}

GraphValue add_constant(GraphBuilder& builder, nb::handle object) {
  Keepalive keepalive;
  return builder.constant(to_constant(object, 0, keepalive));
}

}  // namespace

void bind_compute(nb::module_& module) {
  nb::class_<OperatorSpec>(module, "OperatorSpec")
      .def(nb::init<>())
      .def_rw("name", &OperatorSpec::name)
      .def_rw("domain", &OperatorSpec::domain)
      .def_rw("opset", &OperatorSpec::opset)
      .def_rw("outputs", &OperatorSpec::outputs)
      .def("set_integer", &set_attribute<std::int64_t>)
      .def("set_real", &set_attribute<float>)
      .def("set_string", &set_attribute<std::string>)
      .def("set_integers", &set_attribute<std::vector<std::int64_t>>)
      .def("set_reals", &set_attribute<std::vector<float>>)
      .def("set_strings", &set_attribute<std::vector<std::string>>)
      .def("set_tensor", &set_tensor);

  nb::class_<Function>(module, "Function").def("call", &call_function);
  module.def("configure", &configure, "spec"_a, "constants"_a, nb::kw_only(), "threads"_a,
             "optimize"_a, "entries"_a, "providers"_a);

  nb::class_<GraphValue>(module, "GraphValue").def(nb::init<>());
  nb::class_<GraphBuilder>(module, "GraphBuilder")
      .def(nb::init<>())
      .def("input", &add_input, "name"_a, "type"_a, "axes"_a.none())
      .def("constant", &add_constant, "value"_a.none())
      .def("node_outputs", &GraphBuilder::node_outputs)
      .def("output", &GraphBuilder::output);
}

}  // namespace redshank::python
