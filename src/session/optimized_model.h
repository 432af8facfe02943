// Writing a model back as a portable ONNX file. Like tooling.h, this is not promised to stay.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "formats/amendments.h"
#include "redshank/session.h"

namespace redshank::tooling {

struct ModelDestination {
  std::filesystem::path path;

  /// If set, initializers of at least `least_external_bytes` go to this file, which is named
  /// relative to the model's folder. If not, and the model would pass protobuf's 2 GiB, they go
  /// to its own name with ".data" added.
  std::filesystem::path external_data{};
  std::size_t least_external_bytes = 1024;
};

// These read a model as tooling::load() does, and write it with the optimisations that any runtime
// can read. The files appear whole or not at all. The destination may be the original, and only
// then may the original's external data be replaced.
REDSHANK_API void save_optimized(const std::filesystem::path& path, const SessionOptions& options,
                                 const formats::Amendments& amendments,
                                 const ModelDestination& destination);
REDSHANK_API void save_optimized(std::span<const std::byte> bytes, const SessionOptions& options,
                                 const formats::Amendments& amendments,
                                 const ModelDestination& destination);

}  // namespace redshank::tooling
