// Reads an ONNX file, writes it, and reads what was written.
#include "fuzz/round_trip.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace redshank::formats;  // NOLINT(google-build-using-namespace)
  const auto bytes = std::as_bytes(std::span(data, size));
  redshank::fuzz::write_and_read_back([&] {
    read_model(Source(bytes));
    return read_document(Source(bytes));
  });
  return 0;
}
