#include "compute/unicode.h"

#include <utf8proc.h>

namespace redshank::compute {
namespace {

constexpr std::int32_t kSharpS = 0xDF;
constexpr std::int32_t kNextLine = 0x85;

struct Character {
  std::int32_t code;  // negative if it is not valid
  std::size_t size;
};

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

Character decode(std::string_view text) {
  if (is_ascii(text.front())) return {text.front(), 1};

  std::int32_t code = -1;
  const utf8proc_ssize_t size =
      utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &code);
  return size > 0 ? Character{code, static_cast<std::size_t>(size)} : Character{-1, 1};
}

char ascii_with_case(char letter, LetterCase wanted) {
  const char from = wanted == LetterCase::Lower ? 'A' : 'a';
  const char to = wanted == LetterCase::Lower ? 'a' : 'A';
  return letter >= from && letter < from + 26 ? static_cast<char>(letter - from + to) : letter;
}

std::int32_t with_case(std::int32_t code, LetterCase wanted) {
  if (wanted == LetterCase::Lower) return utf8proc_tolower(code);
  // utf8proc gives this letter a capital, but Unicode's mapping does not.
  return code == kSharpS ? code : utf8proc_toupper(code);
}

}  // namespace

std::string with_case(std::string_view text, LetterCase wanted) {
  if (wanted == LetterCase::Unchanged) return std::string(text);

  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto [code, size] = decode(text);
    if (size == 1) {
      result += ascii_with_case(text.front(), wanted);
    } else {
      std::uint8_t bytes[4];
      const utf8proc_ssize_t count = utf8proc_encode_char(with_case(code, wanted), bytes);
      for (utf8proc_ssize_t i = 0; i < count; ++i) result += static_cast<char>(bytes[i]);
    }
    text.remove_prefix(size);
  }
  return result;
}

std::string_view first_character(std::string_view text) {
  return text.substr(0, decode(text).size);
}

bool has_characters(std::string_view text, Index count) {
  for (; count > 0 && !text.empty(); --count) text.remove_prefix(decode(text).size);
  return count <= 0;
}

bool is_space(std::string_view character) {
  const std::int32_t code = decode(character).code;
  if ((code >= '\t' && code <= '\r') || code == kNextLine) return true;

  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

}  // namespace redshank::compute
