// Reads another framework's model, writes it as ONNX, and loads that.
//
// An input is a TensorFlow graph, or else a network's text, a zero byte and then its weights.
#include <algorithm>
#include <span>
#include <vector>

#include "formats/caffe/reader.h"
#include "formats/mxnet/reader.h"
#include "formats/tensorflow/reader.h"
#include "fuzz/round_trip.h"
#include "redshank/session.h"

namespace redshank::fuzz {
namespace {

formats::File file_of(std::span<const std::byte> bytes) {
  return {"file", formats::Source(bytes).main()};
}

formats::Document translate(std::span<const std::byte> bytes) {
  const formats::File whole = file_of(bytes);
  const std::string_view text = whole.contents.bytes;
  if (formats::tensorflow::is_graph(text)) return formats::tensorflow::read(whole, {});

  const std::size_t end = std::min(text.find('\0'), text.size());
  const formats::Parts parts{file_of(bytes.first(end)), [=] {
                               return file_of(bytes.subspan(std::min(end + 1, bytes.size())));
                             }};
  return text.starts_with('{') ? formats::mxnet::read(parts, {}) : formats::caffe::read(parts, {});
}

void convert_and_load(std::span<const std::byte> bytes) {
  const std::vector<std::byte> written = write_and_read_back([&] { return translate(bytes); });
  succeeds([&] { return Session(written, {.threads = 1, .memory_limit = kMemoryLimit}); });
}

}  // namespace
}  // namespace redshank::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  redshank::fuzz::convert_and_load(std::as_bytes(std::span(data, size)));
  return 0;
}
