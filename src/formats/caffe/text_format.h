// Protobuf's text format, read without a schema. Forks of Caffe agree on names but not on numbers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/attributes.h"

namespace redshank::formats::caffe {

/// A message, or one value of a field. Errors read on from the name of what holds it.
struct Field {
  std::string name{};
  int line = 0;
  bool is_message = false;
  std::string value{};
  std::vector<Field> fields{};

  [[nodiscard]] bool has(std::string_view field) const;

  // A field that may be repeated.
  [[nodiscard]] std::vector<const Field*> messages(std::string_view field) const;
  [[nodiscard]] Strings words(std::string_view field) const;
  [[nodiscard]] Integers integers(std::string_view field) const;
  [[nodiscard]] Floats reals(std::string_view field) const;

  // One that may not. A message that is absent is empty.
  [[nodiscard]] const Field& message(std::string_view field) const;
  [[nodiscard]] std::string word(std::string_view field, std::string_view fallback = {}) const;
  [[nodiscard]] Index integer(std::string_view field) const;
  [[nodiscard]] Index integer(std::string_view field, Index fallback) const;
  [[nodiscard]] float real(std::string_view field, float fallback) const;
  [[nodiscard]] bool flag(std::string_view field, bool fallback = false) const;
};

/// Throws an error that gives the line, and reads on from the name of the file.
Field parse_text(std::string_view text);

}  // namespace redshank::formats::caffe
