#pragma once

#include <string_view>

#include "formats/amendments.h"
#include "formats/companion.h"
#include "formats/document.h"

namespace redshank::formats::tensorflow {

/// Whether these bytes begin as a GraphDef does.
bool is_graph(std::string_view bytes);

/// Reads a frozen GraphDef.
Document read(const File& file, const Amendments& amendments);

}  // namespace redshank::formats::tensorflow
