#include "formats/onnx_tensor.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>

#include "formats/lookalikes.h"
#include "formats/onnx_fields.h"
#include "formats/onnx_types.h"
#include "formats/protobuf.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores elements little-endian");

using protozero::pbf_wire_type;

/// A view of less than a page would bring in more of the file than a copy takes.
constexpr std::size_t kSmallestView = 4096;

/// A TensorProto, but for the elements in its typed fields.
struct Header {
  std::string_view name;
  std::int32_t data_type = 0;
  Extents shape;
  std::optional<std::string_view> raw_data;

  bool is_external = false;
  std::string_view location;
  std::optional<std::string_view> offset;
  std::optional<std::string_view> length;

  [[nodiscard]] ElementType type() const { return static_cast<ElementType>(data_type); }

  [[nodiscard]] std::string label() const {
    return text("The {} tensor {}of shape {}", to_string(type()),
                name.empty() ? "" : text("'{}' ", name), to_string(shape));
  }
};

Header read_header(std::string_view bytes) {
  Header header;
  for (Message message = message_in(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case varint_field(TensorProto::kDims):
      case bytes_field(TensorProto::kDims): append_integers(message, header.shape); break;
      case varint_field(TensorProto::kDataType): header.data_type = message.get_int32(); break;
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
  return header;
}

std::size_t size_in_bytes(const Header& header) {
  // The strides of an empty tensor must not overflow either.
  auto size = static_cast<Index>(size_of(header.type()));
  for (const Index extent : header.shape) {
    if (extent < 0 || __builtin_mul_overflow(size, std::max<Index>(extent, 1), &size)) {
      fail(ErrorCode::InvalidGraph, "{} has an impossible size.", header.label());
    }
  }
  return header.shape.contains(0) ? 0 : size;
}

std::size_t read_count(const Header& header, std::string_view what, std::string_view digits) {
  std::size_t count = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(std::to_address(digits.begin()), last, count);
  if (error != std::errc{} || end != last) {
    fail(ErrorCode::InvalidGraph,
         "{} has the external data {} '{}', which is not a count of bytes.", header.label(), what,
         digits);
  }
  return count;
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
    fail(ErrorCode::InvalidGraph, "{} needs {} bytes at offset {} of '{}', but that file {}",
         header.label(), size, offset, header.location,
         describe_lookalike(file.bytes)
             .value_or(text("has only {}. Was its download cut short?", file.bytes.size())));
  }
  return {file.storage, file.bytes.substr(offset, size)};
}

Tensor from_plain_bytes(const Header& header, const Source::Region& region, Ownership ownership) {
  const bool is_bool = header.type() == ElementType::Bool;
  if (ownership == Ownership::ViewIfLarge && region.bytes.size() >= kSmallestView && !is_bool) {
    return make_tensor(header.type(), Layout::dense(header.shape), region.storage,
                       region.bytes.data());
  }

  Tensor tensor = Tensor::allocate(header.type(), header.shape);
  if (is_bool) {
    std::ranges::transform(region.bytes, static_cast<bool*>(tensor.data()),
                           [](char byte) { return byte != 0; });
  } else {
    std::ranges::copy(region.bytes, static_cast<char*>(tensor.data()));
  }
  return tensor;
}

/// The repeated field that holds elements of a type, and how one element of it is encoded.
struct TypedField {
  std::uint32_t number;
  pbf_wire_type encoding;
};

TypedField typed_field(ElementType type) {
  switch (type) {
    case ElementType::Float32: return {TensorProto::kFloatData, pbf_wire_type::fixed32};
    case ElementType::Float64: return {TensorProto::kDoubleData, pbf_wire_type::fixed64};
    case ElementType::Int64: return {TensorProto::kInt64Data, pbf_wire_type::varint};
    case ElementType::UInt32:
    case ElementType::UInt64: return {TensorProto::kUInt64Data, pbf_wire_type::varint};
    default: return {TensorProto::kInt32Data, pbf_wire_type::varint};
  }
}

/// Calls take(bits) for each element of the field, whether it is packed or not.
template <typename Take>
void for_each_element(std::string_view bytes, TypedField field, const Take& take) {
  for (Message message = message_in(bytes); message.next(field.number);) {
    if (message.wire_type() == field.encoding) {
      switch (field.encoding) {
        case pbf_wire_type::fixed32: take(message.get_fixed32()); break;
        case pbf_wire_type::fixed64: take(message.get_fixed64()); break;
        default: take(message.get_uint64());
      }
    } else if (message.wire_type() == pbf_wire_type::length_delimited) {
      switch (field.encoding) {
        case pbf_wire_type::fixed32:
          for (const auto bits : message.get_packed_fixed32()) take(bits);
          break;
        case pbf_wire_type::fixed64:
          for (const auto bits : message.get_packed_fixed64()) take(bits);
          break;
        default:
          for (const auto bits : message.get_packed_uint64()) take(bits);
      }
    } else {
      message.skip();
    }
  }
}

/// The field's bytes, if they are one packed run of floats: those are stored just as raw data is.
std::optional<std::string_view> sole_packed_run(std::string_view bytes, TypedField field) {
  Message message = message_in(bytes);
  if (field.encoding == pbf_wire_type::varint || !message.next(field.number) ||
      message.wire_type() != pbf_wire_type::length_delimited) {
    return std::nullopt;
  }
  const std::string_view run = get_bytes(message);
  return message.next(field.number) ? std::nullopt : std::optional(run);
}

Tensor from_typed_field(const Header& header, std::string_view bytes, std::size_t size) {
  const TypedField field = typed_field(header.type());
  const std::size_t element_size = size_of(header.type());

  // Counted first, so that a false shape allocates nothing.
  std::size_t count = 0;
  for_each_element(bytes, field, [&](std::uint64_t) { ++count; });
  if (count != size / element_size) {
    fail(ErrorCode::InvalidGraph, "{} needs {} elements, but has {}.", header.label(),
         size / element_size, count);
  }

  Tensor tensor = Tensor::allocate(header.type(), header.shape);
  auto* next = static_cast<std::byte*>(tensor.data());
  for_each_element(bytes, field, [&](std::uint64_t bits) {
    if (header.type() == ElementType::Bool) bits = bits != 0 ? 1 : 0;
    std::memcpy(next, &bits, element_size);
    next += element_size;
  });
  return tensor;
}

Tensor read_elements(const Header& header, std::string_view bytes, Source& source,
                     Ownership ownership) {
  const std::size_t size = size_in_bytes(header);
  if (header.is_external) {
    return from_plain_bytes(header, find_external_data(header, size, source), ownership);
  }

  const std::optional<std::string_view> plain =
      header.raw_data ? header.raw_data : sole_packed_run(bytes, typed_field(header.type()));
  if (!plain) return from_typed_field(header, bytes, size);
  if (plain->size() != size) {
    fail(ErrorCode::InvalidGraph, "{} needs {} bytes, but has {}.", header.label(), size,
         plain->size());
  }
  return from_plain_bytes(header, {source.main().storage, *plain}, ownership);
}

}  // namespace

StoredTensor read_tensor(std::string_view bytes, Source& source, Ownership ownership) {
  const Header header = read_header(bytes);
  if (header.type() == ElementType::Undefined) {
    fail(ErrorCode::InvalidGraph, "The tensor '{}' has no element type.", header.name);
  }
  if (const std::string_view missing = missing_kind(header.data_type); !missing.empty()) {
    return {header.name, {}, missing};
  }
  return {header.name, read_elements(header, bytes, source, ownership), {}};
}

}  // namespace redshank::formats
