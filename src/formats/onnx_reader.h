#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "formats/document.h"
#include "formats/model.h"
#include "formats/source.h"

namespace redshank::formats {

Model read_onnx(Source& source);
Document read_onnx_document(Source& source);

/// Reads a file that holds one TensorProto: its name, and a dense copy of its elements.
std::pair<std::string, Tensor> read_onnx_tensor(const std::filesystem::path& path);

}  // namespace redshank::formats
