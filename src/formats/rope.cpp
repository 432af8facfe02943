#include "formats/rope.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "base/crew.h"
#include "compute/copy.h"
#include "formats/protobuf.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

/// A multiple of eight elements, so that packed ones end with a byte.
constexpr std::size_t kChunkSize = std::size_t{1} << 20U;

/// A stream of bits whose first element is in the lowest, from elements that have a byte each.
std::vector<std::byte> pack(std::span<const std::byte> elements, int bits) {
  std::vector<std::byte> packed;
  unsigned pending = 0;
  int filled = 0;
  for (const std::byte element : elements) {
    pending |= (std::to_integer<unsigned>(element) & ((1U << bits) - 1)) << filled;
    filled += bits;
    if (filled < 8) continue;
    packed.push_back(static_cast<std::byte>(pending & 0xFFU));
    pending >>= 8U;
    filled -= 8;
  }
  if (filled > 0) packed.push_back(static_cast<std::byte>(pending));
  return packed;
}

void write_elements(const Tensor& tensor, const Rope::Sink& sink) {
  Crew crew(1);
  const Tensor dense = tensor.is_dense() ? tensor : compute::dense_copy(tensor, crew);
  const int bits = bits_of(dense.type());

  for (std::span<const std::byte> rest = footprint(dense); !rest.empty();) {
    const auto chunk = rest.first(std::min(rest.size(), kChunkSize));
    bits < 8 ? sink(pack(chunk, bits)) : sink(chunk);
    if (const MappedFile* file = storage_of(dense).file()) file->release(chunk);
    rest = rest.subspan(chunk.size());
  }
}

}  // namespace

std::size_t stored_size(const Tensor& tensor) {
  return (static_cast<std::size_t>(tensor.size()) * bits_of(tensor.type()) + 7) / 8;
}

void Rope::add_zeros(std::size_t count) { tail_.append(count, '\0'); }

void Rope::add_elements(Tensor tensor) {
  if (tensor.size() == 0) return;
  closed_size_ = size() + stored_size(tensor);
  closed_.push_back({std::exchange(tail_, {}), std::move(tensor)});
}

Rope& Rope::integer(std::uint32_t field, std::int64_t value) {
  protozero::pbf_writer(tail_).add_int64(field, value);
  return *this;
}

Rope& Rope::real(std::uint32_t field, float value) {
  protozero::pbf_writer(tail_).add_float(field, value);
  return *this;
}

Rope& Rope::string(std::uint32_t field, std::string_view value) {
  Rope contents;
  contents.tail_ = value;
  return message(field, std::move(contents));
}

Rope& Rope::message(std::uint32_t field, Rope contents) {
  protozero::add_varint_to_buffer(&tail_, bytes_field(field));
  protozero::add_varint_to_buffer(&tail_, contents.size());
  for (Strand& strand : contents.closed_) {
    tail_ += strand.bytes;
    add_elements(std::move(strand.elements));
  }
  tail_ += contents.tail_;
  return *this;
}

void Rope::write(const Sink& sink) const {
  for (const Strand& strand : closed_) {
    sink(std::as_bytes(std::span(strand.bytes)));
    write_elements(strand.elements, sink);
  }
  sink(std::as_bytes(std::span(tail_)));
}

}  // namespace redshank::formats
