// Reading a model of any format. None of its files' pages is left resident.
//
// A source that is bytes must last as long as the graph's constants do.
#pragma once

#include "formats/document.h"
#include "formats/model.h"
#include "formats/source.h"

namespace redshank::formats {

Model read_model(Source source);

/// The same, for a model that is to be written as ONNX rather than run.
Document read_document(Source source);

}  // namespace redshank::formats
