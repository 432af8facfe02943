#pragma once

#include "formats/amendments.h"
#include "formats/companion.h"
#include "formats/document.h"

namespace redshank::formats::caffe {

/// Reads a .prototxt, as for the TEST phase, and its .caffemodel.
Document read(const Parts& parts, const Amendments& amendments);

}  // namespace redshank::formats::caffe
