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

#include "arrays.h"
#include "gil.h"
#include "names.h"
#include "redshank/session.h"
#include "session/tooling.h"
#include "values.h"

namespace redshank::python {
namespace {

using namespace nb::literals;

void translate_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object exception =
        nb::module_::import_("redshank._errors")
            .attr("status_error")(static_cast<int>(error.code()), to_text(error.what()));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

/// The value of an input that borrow_array() does not take. The session refuses an unknown name.
Value convert_input(const Session& session, std::string_view name, nb::handle object,
                    Keepalive& keepalive) {
  for (const std::span<const ValueInfo> infos :
       {session.inputs(), session.overridable_initializers()}) {
    const auto declared = std::ranges::find(infos, name, &ValueInfo::name);
    if (declared != infos.end()) return to_value(object, *declared, keepalive);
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

nb::list run(const Session& session, nb::handle output_names, const nb::dict& feed,
             const RunOptions* options) {
  Keepalive keepalive;
  keepalive.reserve(2 * feed.size() + session.outputs().size());
  const std::vector<NamedValue> inputs = borrow_inputs(session, feed, keepalive);
  std::vector<NamedValue> outputs = name_outputs(session, output_names, keepalive);

  {
    const WithoutGil unlocked;
    const RunOptions defaults;
    session.run_into(inputs, outputs, options != nullptr ? *options : defaults);
  }

  nb::list results;
  for (const NamedValue& output : outputs) results.append(to_object(output.value));
  return results;
}

runtime::Profile profile(const Session& session, const nb::dict& feed, int runs) {
  Keepalive keepalive;
  const std::vector<NamedValue> inputs = borrow_inputs(session, feed, keepalive);
  const WithoutGil unlocked;
  return tooling::profile(session, inputs, runs);
}

/// A tuple of name, type and shape for each. A dimension is its size, its name or None.
nb::list describe(std::span<const ValueInfo> infos) {
  nb::list described;
  for (const ValueInfo& info : infos) {
    // ONNX Runtime shows no shape for the tensors in a sequence or a map.
    const bool is_tensor = std::ranges::all_of(
        info.containers, [](Container held) { return held.kind == Container::Kind::Optional; });
    nb::list shape;
    if (info.shape && is_tensor) {
      for (const Dimension& dimension : *info.shape) {
        shape.append(dimension.name.empty() ? nb::cast(dimension.size) : to_text(dimension.name));
      }
    }
    described.append(nb::make_tuple(to_name(info.name), tooling::type_name(info), shape));
  }
  return described;
}

/// The arguments of redshank.ModelMetadata.
nb::dict describe(const ModelMetadata& metadata) {
  nb::dict custom;
  for (const auto& [key, value] : metadata.custom) custom[to_text(key)] = to_text(value);

  nb::dict fields;
  fields["producer_name"] = to_text(metadata.producer_name);
  fields["domain"] = to_text(metadata.domain);
  fields["description"] = to_text(metadata.description);
  fields["graph_name"] = to_text(metadata.graph_name);
  fields["graph_description"] = to_text(metadata.graph_description);
  fields["custom_metadata_map"] = custom;
  if (metadata.version) fields["version"] = *metadata.version;
  return fields;
}

template <typename Origin>
void load(Session* session, const Origin& origin, const SessionOptions& options) {
  const WithoutGil unlocked;
  new (session) Session(origin, options);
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
      .def(
          "__init__",
          [](Session* session, nb::handle model, int threads, bool optimize, bool winograd) {
            const SessionOptions options{
                .threads = threads, .optimize = optimize, .winograd = winograd};
            if (nb::isinstance<nb::bytes>(model)) {
              const auto bytes = nb::borrow<nb::bytes>(model);
              load(session, std::span(static_cast<const std::byte*>(bytes.data()), bytes.size()),
                   options);
            } else {
              const nb::bytes path(nb::module_::import_("os").attr("fsencode")(model));
              load(session, std::filesystem::path(std::string(path.c_str(), path.size())), options);
            }
          },
          "model"_a, nb::kw_only(), "threads"_a, "optimize"_a, "winograd"_a)
      .def("inputs", [](const Session& session) { return describe(session.inputs()); })
      .def("outputs", [](const Session& session) { return describe(session.outputs()); })
      .def("overridable_initializers",
           [](const Session& session) { return describe(session.overridable_initializers()); })
      .def("metadata", [](const Session& session) { return describe(session.metadata()); })
      .def("run", &run, "output_names"_a.none(), "feed"_a, "options"_a.none())
      .def("rewrites", &tooling::rewrites)
      .def("profile", &profile, "feed"_a, "runs"_a);
}

void bind_tooling(nb::module_& module) {
  using runtime::Profile;
  using runtime::StepProfile;

  nb::class_<StepProfile>(module, "StepProfile")
      .def_prop_ro("name", [](const StepProfile& step) { return to_text(step.name); })
      .def_ro("op_type", &StepProfile::op_type)
      .def_ro("algorithm", &StepProfile::algorithm)
      .def_ro("input_shapes", &StepProfile::input_shapes)
      .def_ro("output_shapes", &StepProfile::output_shapes)
      .def_ro("start_seconds", &StepProfile::start_seconds)
      .def_ro("seconds", &StepProfile::seconds)
      .def_ro("flops", &StepProfile::flops)
      .def_ro("bytes", &StepProfile::bytes)
      .def_ro("counters", &StepProfile::counters);

  nb::class_<Profile>(module, "Profile")
      .def_ro("bind_seconds", &Profile::bind_seconds)
      .def_ro("arena_bytes", &Profile::arena_bytes)
      .def_ro("steps", &Profile::steps);

  module.def(
      "read_tensor",
      [](const std::filesystem::path& path) {
        auto [name, tensor] = tooling::read_tensor(path);
        return nb::make_tuple(to_name(name), to_array(std::move(tensor)));
      },
      "path"_a);
  module.def("instruction_set", &tooling::instruction_set);
  module.def("default_thread_count", &tooling::default_thread_count);
  module.def("measure_peaks", &tooling::measure_peaks, "threads"_a, nb::call_guard<WithoutGil>());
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
  bind_session(module);
  bind_tooling(module);
}
