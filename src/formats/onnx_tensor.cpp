#include "formats/onnx_tensor.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/number_from.h"
#include "formats/lookalikes.h"
#include "formats/onnx_fields.h"
#include "formats/onnx_types.h"
#include "formats/protobuf.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

using protozero::pbf_wire_type;

/// A TensorProto, but for the elements in its typed fields.
struct Header {
  std::string_view name;
  ElementType type = ElementType::Undefined;
  Extents shape;
  std::size_t count = 0;
  std::optional<std::string_view> raw_data;

  bool is_external = false;
  std::string_view location;
  std::optional<std::string_view> offset;
  std::optional<std::string_view> length;

  [[nodiscard]] std::string label() const { return label_of(name, type, shape); }

  /// The size of the elements as plain bytes, where those of fewer than eight bits are packed.
  [[nodiscard]] std::size_t stored_size() const {
    const std::size_t bits = bits_of(type);
    return count / 8 * bits + (count % 8 * bits + 7) / 8;
  }
};

Header read_header(std::string_view bytes) {
  Header header;
  std::int32_t data_type = 0;
  for (Message message = message_in(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case varint_field(TensorProto::kDims):
      case bytes_field(TensorProto::kDims): append_integers(message, header.shape); break;
      case varint_field(TensorProto::kDataType): data_type = message.get_int32(); break;
      case bytes_field(TensorProto::kName): header.name = get_bytes(message); break;
      case bytes_field(TensorProto::kRawData): header.raw_data = get_bytes(message); break;
      case varint_field(TensorProto::kDataLocation):
        header.is_external = message.get_enum() == 1;
        break;
      case bytes_field(TensorProto::kExternalData): {
        const auto [key, value] = get_entry(message);
        if (key == "location") header.location = value;
        if (key == "offset") header.offset = value;
        if (key == "length") header.length = value;
        break;
      }
      default: message.skip();
    }
  }

  header.type = to_element_type(data_type, header.name);
  if (header.type == ElementType::Undefined) {
    fail(ErrorCode::InvalidGraph, "The tensor '{}' has no element type.", header.name);
  }
  header.count = count_elements(header.name, header.type, header.shape);
  return header;
}

std::size_t read_count(const Header& header, std::string_view what, std::string_view digits) {
  if (const auto count = number_from<std::size_t>(digits)) return *count;
  fail(ErrorCode::InvalidGraph, "{} has the external data {} '{}', which is not a count of bytes.",
       header.label(), what, digits);
}

Source::Region find_external_data(const Header& header, std::size_t size, Source& source) {
  const std::size_t offset = header.offset ? read_count(header, "offset", *header.offset) : 0;
  const std::size_t length = header.length ? read_count(header, "length", *header.length) : size;
  if (length != size && length != 0) {  // ONNX Runtime takes 0 for "not given"
    fail(ErrorCode::InvalidGraph, "{} needs {} bytes, but its external data has the length {}.",
         header.label(), size, length);
  }

  const Source::Region& file = source.external(header.location);
  if (offset > file.bytes.size() || size > file.bytes.size() - offset) {
    fail(ErrorCode::Fail, "{} needs {} bytes at offset {} of '{}', but that file {}",
         header.label(), size, offset, header.location,
         describe_lookalike(file.bytes)
             .value_or(text("has only {}. Was its download cut short? Fetch it again.",
                            file.bytes.size())));
  }
  return {file.storage, file.bytes.substr(offset, size)};
}

/// Gives a byte to each element of a stream of bits, whose first element is in the lowest.
Tensor unpack(const Header& header, std::string_view packed) {
  Tensor tensor = Tensor::allocate(header.type, header.shape);
  const int bits = bits_of(header.type);
  const char* next = packed.data();
  unsigned pending = 0;
  int available = 0;
  for (std::uint8_t& element : std::span(static_cast<std::uint8_t*>(tensor.data()), header.count)) {
    if (available < bits) {
      pending |= unsigned{static_cast<std::uint8_t>(*next++)} << available;
      available += 8;
    }
    element = pending & ((1U << bits) - 1);
    pending >>= bits;
    available -= bits;
  }
  return tensor;
}

Tensor from_plain_bytes(const Header& header, const Source::Region& region, Ownership ownership) {
  if (bits_of(header.type) >= 8)
    return plain_tensor(header.name, header.type, header.shape, region, ownership);

  Tensor tensor = unpack(header, region.bytes);
  const MappedFile* const file = region.storage->file();
  if (file != nullptr && region.bytes.size() >= kSmallestView)
    file->release(std::as_bytes(std::span(region.bytes)));
  return tensor;
}

TypedField typed_field(ElementType type) {
  switch (type) {
    case ElementType::Complex64:
    case ElementType::Float32: return {TensorProto::kFloatData, pbf_wire_type::fixed32};
    case ElementType::Complex128:
    case ElementType::Float64: return {TensorProto::kDoubleData, pbf_wire_type::fixed64};
    case ElementType::Int64: return {TensorProto::kInt64Data, pbf_wire_type::varint};
    case ElementType::UInt32:
    case ElementType::UInt64: return {TensorProto::kUInt64Data, pbf_wire_type::varint};
    default: return {TensorProto::kInt32Data, pbf_wire_type::varint};
  }
}

void check_entries(const Header& header, std::size_t needed, std::size_t found) {
  if (found == needed) return;
  fail(ErrorCode::InvalidGraph, "{} needs {} {}, but has {}.", header.label(), needed,
       needed == header.count ? "elements" : "stored numbers", found);
}

Tensor from_typed_field(const Header& header, std::string_view bytes) {
  // An entry holds half of a complex number, a byte of 2- or 4-bit elements, or else one element.
  const TypedField field = typed_field(header.type);
  const int bits = bits_of(header.type);
  const bool is_packed = bits <= 4;
  const std::size_t parts = kComplex.contains(header.type) ? 2 : 1;
  const std::size_t entry_size = size_of(header.type) / parts;

  // Counted first, so that a false shape allocates nothing.
  std::size_t entries = 0;
  for_each_element(bytes, field, [&](std::uint64_t) { ++entries; });
  check_entries(header, is_packed ? header.stored_size() : header.count * parts, entries);

  if (is_packed) {
    std::string packed;
    for_each_element(bytes, field,
                     [&](std::uint64_t entry) { packed += static_cast<char>(entry); });
    return unpack(header, packed);
  }

  Tensor tensor = Tensor::allocate(header.type, header.shape);
  auto* next = static_cast<std::byte*>(tensor.data());
  for_each_element(bytes, field, [&](std::uint64_t entry) {
    if (header.type == ElementType::Bool) entry = entry != 0 ? 1 : 0;
    if (bits < 8) entry &= (1U << bits) - 1;
    std::memcpy(next, &entry, entry_size);
    next += entry_size;
  });
  return tensor;
}

Tensor from_string_data(const Header& header, std::string_view bytes) {
  if (header.is_external || (header.raw_data && !header.raw_data->empty())) {
    fail(ErrorCode::InvalidGraph, "{} cannot be stored as raw or external data.", header.label());
  }
  const std::vector<std::string_view> strings = find_all(bytes, TensorProto::kStringData);
  check_entries(header, header.count, strings.size());
  return Tensor::of_strings(header.shape, strings);
}

Tensor read_elements(const Header& header, std::string_view bytes, Source& source,
                     Ownership ownership) {
  if (header.type == ElementType::String) return from_string_data(header, bytes);

  const std::size_t size = header.stored_size();
  if (header.is_external) {
    return from_plain_bytes(header, find_external_data(header, size, source), ownership);
  }

  const std::optional<std::string_view> plain =
      header.raw_data ? header.raw_data : sole_packed_run(bytes, typed_field(header.type));
  if (!plain) return from_typed_field(header, bytes);
  if (plain->size() != size) {
    fail(ErrorCode::InvalidGraph, "{} needs {} bytes, but has {}.", header.label(), size,
         plain->size());
  }
  return from_plain_bytes(header, {source.main().storage, *plain}, ownership);
}

}  // namespace

StoredTensor read_tensor(std::string_view bytes, Source& source, Ownership ownership) {
  const Header header = read_header(bytes);
  return {header.name, read_elements(header, bytes, source, ownership)};
}

StoredTensor read_initializer(std::string_view bytes, Source& source, Ownership ownership) {
  const Header header = read_header(bytes);
  const Amendments::Initializer* const given = source.replacement(header.name);
  if (given == nullptr) return {header.name, read_elements(header, bytes, source, ownership)};

  if (given->type != header.type || !std::ranges::equal(given->shape, header.shape)) {
    fail(ErrorCode::InvalidArgument, "{} cannot be replaced by one that is {} {}.", header.label(),
         to_string(given->type), to_string(given->shape));
  }
  const std::string_view elements(static_cast<const char*>(given->data), header.stored_size());
  return {header.name, from_plain_bytes(header, {Storage::borrow({}), elements}, ownership)};
}

}  // namespace redshank::formats
