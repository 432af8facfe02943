// The extension module redshank._core. ONNX Runtime's API is built on it in Python.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <iterator>

#include "arrays.h"
#include "base/out_of_memory.h"
#include "compute.h"
#include "descriptions.h"
#include "devices.h"
#include "gil.h"
#include "names.h"
#include "operators.h"
#include "options.h"
#include "ort/custom_library.h"
#include "redshank/compute.h"
#include "redshank/session.h"
#include "session/optimized_model.h"
#include "session/own_options.h"
#include "session/tooling.h"
#include "session/trace.h"
#include "signals.h"
#include "tools.h"
#include "values.h"
#include "vision.h"

namespace redshank::python {
namespace {

using namespace nb::literals;

void raise_status(const Error& error) {
  const nb::object exception =
      nb::module_::import_("redshank._errors")
          .attr("status_error")(static_cast<int>(error.code()), to_text(error.what()));
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

void translate_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise_status(error);
  } catch (const std::bad_alloc& failure) {
    raise_status(as_error(failure));
  } catch (const OperatorException& exception) {
    exception.restore();
  }
}

/// What an OrtValue holds. Any other object stands for itself.
nb::object unwrap(nb::handle object) {
  const nb::object wrapper = nb::module_::import_("redshank._ort_value").attr("OrtValue");
  return nb::isinstance(object, wrapper) ? nb::getattr(object, "_content") : nb::borrow(object);
}

/// The value of an input that borrow_array() does not take. The session refuses an unknown name.
Value convert_input(const Session& session, std::string_view name, nb::handle object,
                    Keepalive& keepalive) {
  if (Tensor tensor = device_tensor_of(object)) return tensor;
  for (const std::span<const ValueInfo> infos :
       {session.inputs(), session.overridable_initializers()}) {
    const auto declared = std::ranges::find(infos, name, &ValueInfo::name);
    if (declared != infos.end()) return to_value(unwrap(object), *declared, keepalive);
  }
  return {};
}

std::vector<NamedValue> borrow_inputs(const Session& session, const nb::dict& feed,
                                      Keepalive& keepalive) {
  std::vector<NamedValue> inputs;
  inputs.reserve(feed.size());
  for (const auto [key, value] : feed) {
    const std::string_view name = from_name(key, keepalive);
    keepalive.push_back(nb::borrow(value));
    inputs.push_back({name, borrow_array(value)});
    if (!inputs.back().value) inputs.back().value = convert_input(session, name, value, keepalive);
  }
  return inputs;
}

std::vector<NamedValue> name_outputs(const Session& session, nb::handle names,
                                     Keepalive& keepalive) {
  if (nb::isinstance<nb::str>(names)) {
    throw nb::type_error("output_names must be a list of names or None, not one str.");
  }

  std::vector<NamedValue> outputs;
  outputs.reserve(session.outputs().size());
  if (!names.is_none()) {
    for (const nb::handle name : names) outputs.push_back({from_name(name, keepalive)});
  }
  if (outputs.empty()) {
    for (const ValueInfo& output : session.outputs()) outputs.push_back({output.name});
  }
  return outputs;
}

void execute(const Session& session, std::span<const NamedValue> inputs,
             std::span<NamedValue> outputs, const RunOptions* options, tooling::Trace* trace) {
  const SignalWatch watch(session, inputs);
  const WithoutGil unlocked;
  const RunOptions defaults;
  if (options == nullptr) options = &defaults;
  if (trace != nullptr) {
    trace->run_into(session, inputs, outputs, *options);
  } else {
    session.run_into(inputs, outputs, *options);
  }
}

nb::list run(const Session& session, nb::handle output_names, const nb::dict& feed,
             const RunOptions* options, tooling::Trace* trace) {
  Keepalive keepalive;
  keepalive.reserve(2 * feed.size() + session.outputs().size());
  const std::vector<NamedValue> inputs = borrow_inputs(session, feed, keepalive);
  std::vector<NamedValue> outputs = name_outputs(session, output_names, keepalive);
  execute(session, inputs, outputs, options, trace);

  nb::list results;
  for (const NamedValue& output : outputs) results.append(to_object(output.value));
  return results;
}

/// `destinations` has a tensor to write for each output's name, or else whether a new one is wanted
/// on the device. Returns those tensors and the new objects.
nb::list run_into(const Session& session, const nb::dict& destinations, const nb::dict& feed,
                  const RunOptions* options, tooling::Trace* trace) {
  Keepalive keepalive;
  const std::vector<NamedValue> inputs = borrow_inputs(session, feed, keepalive);
  nb::list results = destinations.values();

  std::vector<NamedValue> outputs;
  outputs.reserve(destinations.size());
  for (const auto [name, array] : destinations) {
    outputs.push_back({from_name(name, keepalive), borrow_destination(array), array.is(Py_True)});
    if (!outputs.back().value) outputs.back().value = device_tensor_of(array);
    if (!nb::isinstance<nb::bool_>(array) && !outputs.back().value) {
      throw Error(ErrorCode::InvalidArgument,
                  "Output '" + std::string(outputs.back().name) +
                      "' is bound to a value that is not a writable tensor of numbers.");
    }
  }
  execute(session, inputs, outputs, options, trace);

  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (!nb::isinstance<nb::bool_>(results[index])) continue;
    const Value& value = outputs[index].value;
    results[index] =
        value.is_tensor() ? to_array_or_device_tensor(value.tensor()) : to_object(value);
  }
  return results;
}

runtime::Profile profile(const Session& session, const nb::dict& feed, int runs) {
  Keepalive keepalive;
  const std::vector<NamedValue> inputs = borrow_inputs(session, feed, keepalive);
  const SignalWatch watch(session, inputs);
  const WithoutGil unlocked;
  return tooling::profile(session, inputs, runs);
}

std::filesystem::path tune(const Session& session, const nb::dict& feed,
                           const nb::callable& listener) {
  Keepalive keepalive;
  const std::vector<NamedValue> inputs = borrow_inputs(session, feed, keepalive);
  const WithoutGil unlocked;
  return tooling::tune(session, inputs, [&](const gpu::TuningResult& result) {
    const WithGil locked;
    listener(result.problem, result.candidates, result.rejected, result.untuned_seconds,
             result.seconds);
  });
}

/// The elements of a dense array of numbers.
Tensor dense_tensor(nb::handle array) {
  Tensor tensor = borrow_array(array);
  if (!tensor || !tensor.is_dense()) throw nb::type_error("A dense array of numbers is needed.");
  return tensor;
}

/// Calls action(origin) without the GIL. The origin is the model's bytes, or else its path.
template <typename Action>
void with_origin(nb::handle model, const Action& action) {
  const auto unlocked_action = [&](const auto& origin) {
    const WithoutGil unlocked;
    action(origin);
  };

  if (nb::isinstance<nb::bytes>(model)) {
    const auto bytes = nb::borrow<nb::bytes>(model);
    unlocked_action(std::span(static_cast<const std::byte*>(bytes.data()), bytes.size()));
  } else {
    const nb::bytes path(nb::module_::import_("os").attr("fsencode")(model));
    unlocked_action(std::filesystem::path(std::string(path.c_str(), path.size())));
  }
}

void load(Session* session, nb::handle model, int threads, bool optimize, const Entries& entries,
          const Providers& providers, const formats::Amendments& amendments) {
  const SessionOptions options = options_of(threads, optimize, entries, providers);
  with_origin(model, [&](const auto& origin) {
    new (session) Session(tooling::load(origin, options, amendments));
  });
}

void build(Session* session, const GraphBuilder& graph, int threads, bool optimize,
           const Entries& entries, const Providers& providers) {
  const SessionOptions options = options_of(threads, optimize, entries, providers);
  const WithoutGil unlocked;
  new (session) Session(graph.build(options));
}

void save_optimized(nb::handle model, int threads, bool optimize, const Entries& entries,
                    const Providers& providers, const formats::Amendments& amendments,
                    const std::filesystem::path& path, const std::filesystem::path& external_data,
                    std::size_t least_external_bytes) {
  const SessionOptions options = options_of(threads, optimize, entries, providers);
  with_origin(model, [&](const auto& origin) {
    tooling::save_optimized(origin, options, amendments,
                            {path, external_data, least_external_bytes});
  });
}

/// Throws unless the types and shapes of its parts fit together.
void check_sparse_tensor(nb::handle object, int element_type) {
  const ValueInfo declared{.name = "",
                           .type = static_cast<ElementType>(element_type),
                           .containers = {{Container::Kind::Sparse}}};
  Keepalive keepalive;
  to_value(object, declared, keepalive);
}

struct Library {
  explicit Library(const std::filesystem::path& path) : operators(ort::load_custom_library(path)) {}

  std::vector<std::shared_ptr<const CustomOperator>> operators;
};

void bind_operators(nb::module_& module) {
  nb::class_<Library>(module, "Library").def(nb::init<const std::filesystem::path&>());
  module.def("register_operator",
             [](nb::handle source) { register_operator(to_operator(source)); });
  module.def("unregister_operator", &unregister_operator);
}

void bind_amendments(nb::module_& module) {
  using formats::Amendments;

  nb::class_<Amendments>(module, "Amendments")
      .def(nb::init<>())
      .def("empty", &Amendments::empty)
      .def_rw("sizes_by_name", &Amendments::sizes_by_name)
      .def_rw("sizes_by_denotation", &Amendments::sizes_by_denotation)
      .def_rw("folder", &Amendments::folder)
      .def("add_library",
           [](Amendments& amendments, const Library& library) {
             std::ranges::copy(library.operators, std::back_inserter(amendments.operators));
           })
      .def("add_operator",
           [](Amendments& amendments, nb::handle source) {
             amendments.operators.push_back(std::make_shared<CustomOperator>(to_operator(source)));
           })
      .def(
          "add_initializer",
          [](Amendments& amendments, const std::string& name, nb::handle array, bool must_be_used) {
            const Tensor tensor = dense_tensor(array);
            amendments.initializers[name] = {
                .type = tensor.type(),
                .shape = {tensor.shape().begin(), tensor.shape().end()},
                .data = tensor.data(),
                .must_be_used = must_be_used};
          },
          nb::keep_alive<1, 3>())
      .def(
          "add_file",
          [](Amendments& amendments, const std::filesystem::path& location, nb::handle array) {
            const Tensor contents = dense_tensor(array);
            amendments.files[location.lexically_normal()] =
                std::as_bytes(contents.elements<std::uint8_t>());
          },
          nb::keep_alive<1, 3>());
}

void bind_trace(nb::module_& module) {
  using tooling::Trace;

  nb::class_<Trace>(module, "Trace")
      .def(nb::init<std::string_view>())
      .def("start_nanoseconds", &Trace::start_nanoseconds)
      .def("note_load", &Trace::note_load)
      .def("finish", [](Trace& trace) { return to_name(trace.finish().native()); });
}

void bind_session(nb::module_& module) {
  nb::class_<RunOptions>(module, "RunOptions")
      .def(nb::init<>())
      .def_prop_rw(
          "terminate", [](const RunOptions& options) { return options.terminate.load(); },
          [](RunOptions& options, nb::handle value) {
            options.terminate = static_cast<bool>(nb::bool_(value));
          });

  nb::class_<Session>(module, "Session")
      .def("__init__", &load, "model"_a, nb::kw_only(), "threads"_a, "optimize"_a, "entries"_a,
           "providers"_a, "amendments"_a)
      .def("__init__", &build, "graph"_a, nb::kw_only(), "threads"_a, "optimize"_a, "entries"_a,
           "providers"_a)
      .def("inputs", [](const Session& session) { return describe(session.inputs()); })
      .def("outputs", [](const Session& session) { return describe(session.outputs()); })
      .def("overridable_initializers",
           [](const Session& session) { return describe(session.overridable_initializers()); })
      .def("metadata", [](const Session& session) { return describe(session.metadata()); })
      .def("run", &run, "output_names"_a.none(), "feed"_a, "options"_a.none(), "trace"_a.none())
      .def("run_into", &run_into, "destinations"_a, "feed"_a, "options"_a.none(), "trace"_a.none())
      .def("device", &Session::device)
      .def("warnings",
           [](const Session& session) {
             nb::list warnings;
             for (const std::string& warning : session.warnings())
               warnings.append(to_text(warning));
             return warnings;
           })
      .def("tune", &tune, "feed"_a, "listener"_a)
      .def("rewrites", &tooling::rewrites)
      .def("profile", &profile, "feed"_a, "runs"_a);

  module.def("save_optimized", &save_optimized, "model"_a, nb::kw_only(), "threads"_a, "optimize"_a,
             "entries"_a, "providers"_a, "amendments"_a, "path"_a, "external_data"_a,
             "least_external_bytes"_a);
  module.def("check_config_entry", [](std::string_view key, std::string_view value) {
    SessionOptions options;
    tooling::apply_config_entry(options, key, value);
  });
  module.def("check_sparse_tensor", &check_sparse_tensor);
  module.def("set_seed", &tooling::set_seed);
}

}  // namespace
}  // namespace redshank::python

NB_MODULE(_core, module) {
  using namespace redshank::python;

  // A session that a daemon thread still holds at exit is not a leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  import_numpy();

  module.attr("version") = redshank::version();
  bind_operators(module);
  bind_amendments(module);
  bind_trace(module);
  bind_compute(module);
  bind_devices(module);
  bind_session(module);
  bind_tools(module);
  bind_vision(module);
}
