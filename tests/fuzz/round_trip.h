#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/budget.h"
#include "formats/onnx_writer.h"
#include "formats/read.h"
#include "fuzz/fuzzer.h"

namespace redshank::fuzz {

/// The document that read() gives, as an ONNX file. It is empty if either step refuses.
template <typename Read>
std::vector<std::byte> write_and_read_back(const Read& read) {
  const auto budget = std::make_shared<Budget>(kMemoryLimit);
  std::vector<std::byte> written;
  const auto append = [&](std::span<const std::byte> part) {
    written.insert(written.end(), part.begin(), part.end());
  };

  const bool was_written = succeeds([&] {
    const Budget::Scope within(budget.get());
    formats::encode_onnx(read()).model.write(append);
  });
  if (!was_written) return {};

  // An exception here is a finding: Redshank must be able to read what it writes.
  formats::read_model(formats::Source(written));
  return written;
}

}  // namespace redshank::fuzz
