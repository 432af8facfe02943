// Reads a model, writes it, and reads what was written.
#include <memory>
#include <span>
#include <vector>

#include "base/budget.h"
#include "formats/onnx_reader.h"
#include "formats/onnx_writer.h"
#include "fuzz/fuzzer.h"

namespace redshank::fuzz {
namespace {

void read_and_write(std::span<const std::byte> bytes) {
  const auto budget = std::make_shared<Budget>(kMemoryLimit);
  std::vector<std::byte> written;
  const auto append = [&](std::span<const std::byte> part) {
    written.insert(written.end(), part.begin(), part.end());
  };

  const bool was_written = succeeds([&] {
    const Budget::Scope within(budget.get());
    formats::read_onnx(bytes);
    formats::encode_onnx(formats::read_onnx_document(bytes)).model.write(append);
  });

  // An exception here is a finding: Redshank must be able to read what it writes.
  if (was_written) formats::read_onnx(written);
}

}  // namespace
}  // namespace redshank::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  redshank::fuzz::read_and_write(std::as_bytes(std::span(data, size)));
  return 0;
}
