#include "tools.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "descriptions.h"
#include "gil.h"
#include "options.h"
#include "session/survey.h"
#include "session/tooling.h"
#include "values.h"

namespace redshank::python {
namespace {

using namespace nb::literals;

/// For each element type: ONNX's number, the name of its dtype, and the type of a tensor of it.
nb::list element_types() {
  nb::list described;
  for (auto number = static_cast<int>(ElementType::Float32);; ++number) {
    ValueInfo tensor;
    tensor.type = static_cast<ElementType>(number);
    if (size_of(tensor.type) == 0) return described;
    described.append(nb::make_tuple(number, to_string(tensor.type), tooling::type_name(tensor)));
  }
}

nb::list to_names(const std::vector<std::string>& names) {
  nb::list listed;
  for (const std::string& name : names) listed.append(to_name(name));
  return listed;
}

nb::dict to_counts(const std::map<std::string, std::int64_t>& counts) {
  nb::dict entries;
  for (const auto& [key, count] : counts) entries[to_text(key)] = count;
  return entries;
}

nb::dict survey(const std::filesystem::path& path, const Entries& entries) {
  const tooling::Survey found = tooling::survey(path, options_of(1, false, entries, {}));
  nb::list nodes;
  for (const tooling::SurveyedNode& node : found.nodes) {
    nodes.append(nb::make_tuple(to_text(node.op_type), to_text(node.name), to_names(node.inputs),
                                to_names(node.outputs)));
  }

  nb::dict fields;
  fields["inputs"] = describe(found.inputs);
  fields["outputs"] = describe(found.outputs);
  fields["metadata"] = describe(found.metadata);
  fields["is_translated"] = found.is_translated;
  fields["opsets"] = to_counts(found.opsets);
  fields["nodes"] = nodes;
  fields["operators"] = to_counts(found.operators);
  fields["parameters"] = to_counts(found.parameters);
  return fields;
}

nb::list read_weights(const std::filesystem::path& path, const Entries& entries) {
  nb::list pairs;
  for (const auto& [name, weight] : tooling::read_weights(path, options_of(1, false, entries, {})))
    pairs.append(nb::make_tuple(to_text(name), to_object(weight)));
  return pairs;
}

}  // namespace

void bind_tools(nb::module_& module) {
  using runtime::Profile;
  using runtime::StepProfile;

  nb::class_<StepProfile>(module, "StepProfile")
      .def_prop_ro("name", [](const StepProfile& step) { return to_text(step.name); })
      .def_ro("op_type", &StepProfile::op_type)
      .def_ro("algorithm", &StepProfile::algorithm)
      .def_ro("device", &StepProfile::device)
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
  module.def("survey", &survey);
  module.def("read_weights", &read_weights);
  module.def("element_types", &element_types);
  module.def("instruction_set", &tooling::instruction_set);
  module.def("default_thread_count", &tooling::default_thread_count);
  module.def("measure_peaks", &tooling::measure_peaks, "threads"_a, nb::call_guard<WithoutGil>());
}

}  // namespace redshank::python
