#pragma once

#include <cstddef>
#include <string>

#include "formats/document.h"
#include "formats/rope.h"

namespace redshank::formats {

/// The most bytes that protobuf will parse.
inline constexpr std::size_t kLargestOnnxFile = (std::size_t{1} << 31U) - 1;

/// Which weights go to a second file: none, if it has no location. Strings never do, and nor do the
/// short vectors that shape inference may have to read.
struct ExternalData {
  std::string location{};
  std::size_t least_bytes = 0;
};

struct OnnxFiles {
  Rope model;
  Rope external_data;
};

/// Lays out a document's files, and reads none of its dense weights. The model may be too large.
///
/// The main graph's inputs and outputs keep their names, and so does whatever else can. A node of
/// another opset than the model's goes into a function of its own, which imports that opset.
OnnxFiles encode_onnx(const Document& document, const ExternalData& external = {});

}  // namespace redshank::formats
