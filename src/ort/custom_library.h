// Libraries of custom operators that are written for ONNX Runtime, for callers outside its C ABI.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "redshank/function.h"

namespace redshank::ort {

/// Loads a library, calls its RegisterCustomOps and gives the operators that it has for the CPU.
/// The library stays loaded while they, or sessions that use them, exist. It logs to standard
/// error.
std::vector<std::shared_ptr<const CustomOperator>> load_custom_library(
    const std::filesystem::path& path);

}  // namespace redshank::ort
