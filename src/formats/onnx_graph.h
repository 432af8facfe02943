#pragma once

#include <map>
#include <string_view>

#include "formats/model.h"
#include "formats/source.h"

namespace redshank::formats {

/// The version at which a model imports each operator domain.
using Opsets = std::map<std::string_view, Index>;

/// Reads a GraphProto into `model`.
void read_graph(std::string_view bytes, const Opsets& opsets, Source& source, Model& model);

}  // namespace redshank::formats
