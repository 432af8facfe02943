#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "formats/amendments.h"
#include "formats/document.h"
#include "formats/model.h"

namespace redshank::formats {

/// Reads an ONNX file and its external data. None of their pages is left resident.
Model read_onnx(const std::filesystem::path& path, const Amendments& amendments = {});

/// Reads the contents of an ONNX file, which must last as long as the graph's constants do.
Model read_onnx(std::span<const std::byte> bytes, const Amendments& amendments = {});

// The same two, for a model that is to be written again rather than run.
Document read_onnx_document(const std::filesystem::path& path, const Amendments& amendments = {});
Document read_onnx_document(std::span<const std::byte> bytes, const Amendments& amendments = {});

/// Reads a file that holds one TensorProto: its name, and a dense copy of its elements.
std::pair<std::string, Tensor> read_onnx_tensor(const std::filesystem::path& path);

}  // namespace redshank::formats
