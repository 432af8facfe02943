// Walking protobuf messages in place.
//
// Fields are matched by number and wire type together, so one of the wrong type is skipped like any
// unknown field, as protobuf's own parser does. Malformed bytes throw protozero::exception.
#pragma once

#include <cstdint>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace redshank::formats {

using Message = protozero::pbf_reader;

// The values of Message::tag_and_type() for a field of each wire type.
constexpr std::uint32_t varint_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t bytes_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}
constexpr std::uint32_t fixed32_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::fixed32);
}

inline Message message_in(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

/// The current field, which is a string, a message or a packed array.
inline std::string_view get_bytes(Message& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

/// The last field of that number that is a string or a message, or nothing.
inline std::string_view find_bytes(std::string_view bytes, std::uint32_t number) {
  std::string_view found;
  for (Message message = message_in(bytes);
       message.next(number, protozero::pbf_wire_type::length_delimited);) {
    found = get_bytes(message);
  }
  return found;
}

/// The last field of that number that is an integer, or zero.
inline std::int64_t find_integer(std::string_view bytes, std::uint32_t number) {
  std::int64_t found = 0;
  for (Message message = message_in(bytes);
       message.next(number, protozero::pbf_wire_type::varint);) {
    found = message.get_int64();
  }
  return found;
}

/// Every field of that number that is a string or a message.
inline std::vector<std::string_view> find_all(std::string_view bytes, std::uint32_t number) {
  std::vector<std::string_view> found;
  for (Message message = message_in(bytes);
       message.next(number, protozero::pbf_wire_type::length_delimited);) {
    found.push_back(get_bytes(message));
  }
  return found;
}

/// The key and the value of an entry of a map from strings to strings.
inline std::pair<std::string_view, std::string_view> get_entry(Message& message) {
  const std::string_view entry = get_bytes(message);
  return {find_bytes(entry, 1), find_bytes(entry, 2)};
}

/// Adds the current field, one element or a packed run of a repeated int64, to `values`.
template <typename Container>
void append_integers(Message& message, Container& values) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) {
    values.push_back(message.get_int64());
    return;
  }
  for (const std::int64_t value : message.get_packed_int64()) values.push_back(value);
}

/// A repeated field of numbers, and how one of them is encoded.
struct TypedField {
  std::uint32_t number;
  protozero::pbf_wire_type encoding;
};

/// Calls take(bits) for each element of the field, whether it is packed or not.
template <typename Take>
void for_each_element(std::string_view bytes, TypedField field, const Take& take) {
  for (Message message = message_in(bytes); message.next(field.number);) {
    if (message.wire_type() == field.encoding) {
      switch (field.encoding) {
        case protozero::pbf_wire_type::fixed32: take(message.get_fixed32()); break;
        case protozero::pbf_wire_type::fixed64: take(message.get_fixed64()); break;
        default: take(message.get_uint64());
      }
    } else if (message.wire_type() == protozero::pbf_wire_type::length_delimited) {
      switch (field.encoding) {
        case protozero::pbf_wire_type::fixed32:
          for (const auto bits : message.get_packed_fixed32()) take(bits);
          break;
        case protozero::pbf_wire_type::fixed64:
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

/// The field's bytes, if they are one packed run of floats: those are stored just as in memory.
inline std::optional<std::string_view> sole_packed_run(std::string_view bytes, TypedField field) {
  Message message = message_in(bytes);
  if (field.encoding == protozero::pbf_wire_type::varint || !message.next(field.number) ||
      message.wire_type() != protozero::pbf_wire_type::length_delimited) {
    return std::nullopt;
  }
  const std::string_view run = get_bytes(message);
  return message.next(field.number) ? std::nullopt : std::optional(run);
}

}  // namespace redshank::formats
