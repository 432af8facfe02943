#include "formats/caffe/text_format.h"

#include <algorithm>

#include "base/made_once.h"
#include "formats/foreign/network.h"
#include "formats/foreign/numerals.h"

namespace redshank::formats::caffe {
namespace {

constexpr int kDeepestNesting = 64;

bool is_in_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("_.+-").find(c) != std::string_view::npos;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  }

  Field parse() {
    Field root{.is_message = true};
    for (skip_blanks(); !rest_.empty(); skip_blanks()) add_field(root, 0);
    return root;
  }

 private:
  void add_field(Field& message, int depth) {
    const std::string name = take_word("the name of a field");
    const Field named{name, line_};
    take(':');
    if (!take('[')) {
      message.fields.push_back(take_value(named, depth));
    } else if (!take(']')) {
      for (bool has_more = true; has_more; has_more = take(','))
        message.fields.push_back(take_value(named, depth));
      if (!take(']')) expected("',' or ']'");
    }
    if (!take(',')) take(';');
  }

  Field take_value(Field field, int depth) {
    const std::string& name = field.name;
    const bool has_braces = take('{');
    field.is_message = has_braces || take('<');
    if (!field.is_message) {
      field.value = at_quote() ? take_strings() : take_word(text("a value for '{}'", name));
      // Without this, a missing value would take the next field's name for its own.
      if (take(':')) refuse(field.line, text("'{}' has no value", name));
      return field;
    }

    if (depth == kDeepestNesting) refuse(line_, "messages are nested too deeply");
    while (!take(has_braces ? '}' : '>')) {
      if (rest_.empty()) refuse(field.line, text("this '{}' is never closed", name));
      add_field(field, depth + 1);
    }
    return field;
  }

  std::string take_word(std::string_view wanted) {
    skip_blanks();
    const std::string word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
    if (word.empty()) expected(wanted);
    rest_.remove_prefix(word.size());
    return word;
  }

  /// Strings that follow one another are joined.
  std::string take_strings() {
    std::string value;
    while (at_quote()) {
      const char quote = take_in_string();
      for (char c = take_in_string(); c != quote; c = take_in_string())
        value += c == '\\' ? take_escape() : c;
    }
    return value;
  }

  char take_in_string() {
    if (rest_.empty() || rest_[0] == '\n') refuse(line_, "a string is never closed");
    return std::exchange(rest_, rest_.substr(1))[0];
  }

  char take_escape() {
    const bool is_hexadecimal = rest_.starts_with('x');
    const std::string_view digits = rest_.substr(0, 3).substr(is_hexadecimal ? 1 : 0);
    unsigned byte = 0;
    const auto [end, error] =
        std::from_chars(digits.begin(), digits.end(), byte, is_hexadecimal ? 16 : 8);
    if (error == std::errc()) {
      rest_.remove_prefix(end - rest_.begin());
      return static_cast<char>(byte);
    }

    const char letter = take_in_string();
    const std::size_t place = std::string_view("abfnrtv").find(letter);
    return place == std::string_view::npos ? letter : "\a\b\f\n\r\t\v"[place];
  }

  bool at_quote() {
    skip_blanks();
    return rest_.starts_with('"') || rest_.starts_with('\'');
  }

  bool take(char mark) {
    skip_blanks();
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_blanks() {
    for (bool in_comment = false; !rest_.empty(); rest_.remove_prefix(1)) {
      const char c = rest_[0];
      if (c == '\n' || (c == '\r' && !rest_.starts_with("\r\n"))) {
        ++line_;
        in_comment = false;
      } else if (c == '#') {
        in_comment = true;
      } else if (!in_comment && std::string_view(" \t\r\f\v").find(c) == std::string_view::npos) {
        return;
      }
    }
  }

  [[noreturn]] void expected(std::string_view wanted) const {
    if (rest_.empty()) refuse(line_, text("the file ends where it needs {}", wanted));
    const auto byte = static_cast<unsigned char>(rest_[0]);
    refuse(line_, byte >= ' ' && byte < 0x7F
                      ? text("it has '{}' where it needs {}", rest_[0], wanted)
                      : text("it has the byte 0x{:02X} where it needs {}. Save it as plain UTF-8",
                             byte, wanted));
  }

  [[noreturn]] static void refuse(int line, std::string_view fault) {
    fail(ErrorCode::InvalidProtobuf, "has a syntax error on line {}: {}.", line, fault);
  }

  std::string_view rest_;
  int line_ = 1;
};

[[noreturn]] void refuse_value(const Field& field, std::string_view wanted) {
  fail(ErrorCode::InvalidGraph, "needs {} for '{}' on line {}, not {}.", wanted, field.name,
       field.line, field.is_message ? "a message" : text("'{}'", field.value));
}

const Field* as_message(const Field& field) {
  if (!field.is_message) refuse_value(field, "a message");
  return &field;
}

std::string as_word(const Field& field) {
  if (field.is_message) refuse_value(field, "a value");
  return field.value;
}

Index as_integer(const Field& field) {
  if (const auto number = parse_number<std::int32_t>(field.value)) return *number;
  refuse_value(field, "a whole number of 32 bits");
}

float as_real(const Field& field) {
  std::string_view numeral = field.value;
  if ((numeral.ends_with('f') || numeral.ends_with('F')) && !numeral.ends_with("inf"))
    numeral.remove_suffix(1);
  if (const auto number = parse_number<double>(numeral)) return static_cast<float>(*number);
  refuse_value(field, "a number");
}

template <typename Result>
Result read_all(const Field& message, std::string_view name, const auto& read) {
  Result values;
  for (const Field& field : message.fields) {
    if (field.name == name) values.push_back(read(field));
  }
  return values;
}

/// Null if it is absent.
const Field* find_one(const Field& message, std::string_view name) {
  const auto found =
      read_all<std::vector<const Field*>>(message, name, [](const Field& field) { return &field; });
  if (found.size() > 1) {
    fail(ErrorCode::InvalidGraph, "has '{}' twice, on lines {} and {}.", name, found[0]->line,
         found[1]->line);
  }
  return found.empty() ? nullptr : found[0];
}

}  // namespace

bool Field::has(std::string_view field) const {
  return std::ranges::count(fields, field, &Field::name) > 0;
}

std::vector<const Field*> Field::messages(std::string_view field) const {
  return read_all<std::vector<const Field*>>(*this, field, as_message);
}

Strings Field::words(std::string_view field) const {
  return read_all<Strings>(*this, field, as_word);
}

Integers Field::integers(std::string_view field) const {
  return read_all<Integers>(*this, field, as_integer);
}

Floats Field::reals(std::string_view field) const {
  return read_all<Floats>(*this, field, as_real);
}

const Field& Field::message(std::string_view field) const {
  const Field* const found = find_one(*this, field);
  return found != nullptr ? *as_message(*found) : made_once([] { return Field(); });
}

std::string Field::word(std::string_view field, std::string_view fallback) const {
  const Field* const found = find_one(*this, field);
  return found != nullptr ? as_word(*found) : std::string(fallback);
}

Index Field::integer(std::string_view field) const {
  if (!has(field)) fail(ErrorCode::InvalidGraph, "needs '{}'.", field);
  return integer(field, 0);
}

Index Field::integer(std::string_view field, Index fallback) const {
  const Field* const found = find_one(*this, field);
  return found != nullptr ? as_integer(*found) : fallback;
}

float Field::real(std::string_view field, float fallback) const {
  const Field* const found = find_one(*this, field);
  return found != nullptr ? as_real(*found) : fallback;
}

bool Field::flag(std::string_view field, bool fallback) const {
  const Field* const found = find_one(*this, field);
  if (found == nullptr) return fallback;
  if (!is_among(found->value, "true True t 1 false False f 0"))
    refuse_value(*found, "true or false");
  return is_among(found->value, "true True t 1");
}

Field parse_text(std::string_view text) { return Parser(text).parse(); }

}  // namespace redshank::formats::caffe
