#include "descriptions.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "session/tooling.h"

namespace redshank::python {

nb::list describe(std::span<const ValueInfo> infos) {
  nb::list described;
  for (const ValueInfo& info : infos) {
    // ONNX Runtime shows no shape for the tensors in a sequence or a map.
    const bool is_tensor = std::ranges::all_of(info.containers, [](Container held) {
      return held.kind == Container::Kind::Optional || held.kind == Container::Kind::Sparse;
    });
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

}  // namespace redshank::python
