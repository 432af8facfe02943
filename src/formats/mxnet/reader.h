#pragma once

#include "formats/amendments.h"
#include "formats/companion.h"
#include "formats/document.h"

namespace redshank::formats::mxnet {

/// Reads a -symbol.json and its .params.
Document read(const Parts& parts, const Amendments& amendments);

}  // namespace redshank::formats::mxnet
