#include "compute/tokens.h"

#include "compute/unicode.h"

namespace redshank::compute {
namespace {

/// Calls use(match) for each match of at least `shortest` characters. No two overlap.
template <typename Use>
void for_each_match(std::string_view text, const Regex& regex, Index shortest, Use use) {
  for (std::size_t from = 0; from < text.size();) {
    const std::optional<std::string_view> match = regex.find(text, from);
    if (!match) return;

    from = match->data() - text.data();
    if (has_characters(*match, shortest)) {
      use(*match);
      from += match->size();
    } else if (from < text.size()) {
      from += first_character(text.substr(from)).size();
    }
  }
}

}  // namespace

void split_characters(std::string_view text, Tokens& tokens) {
  for (; !text.empty(); text.remove_prefix(tokens.back().size()))
    tokens.push_back(first_character(text));
}

void split_at_delimiter(std::string_view text, std::string_view delimiter, Index most_cuts,
                        Tokens& tokens) {
  if (text.empty()) return;
  for (; most_cuts > 0; --most_cuts) {
    const std::size_t end = text.find(delimiter);
    if (end == std::string_view::npos) break;
    tokens.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  tokens.push_back(text);
}

void split_at_spaces(std::string_view text, Index most_cuts, Tokens& tokens) {
  const char* token_start = nullptr;
  const char* token_end = nullptr;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    text.remove_prefix(character.size());
    if (is_space(character)) continue;

    const bool is_first = token_end == nullptr;
    if (is_first || (token_end != character.data() && most_cuts > 0)) {
      tokens.emplace_back();
      token_start = character.data();
      if (!is_first) --most_cuts;
    }
    token_end = text.data();
    tokens.back() = {token_start, token_end};
  }
}

void split_at_matches(std::string_view text, const Regex& separator, Index shortest,
                      Tokens& tokens) {
  const char* start = text.data();
  const auto keep_until = [&](const char* end) {
    if (has_characters({start, end}, shortest)) tokens.emplace_back(start, end);
  };

  for_each_match(text, separator, 1, [&](std::string_view match) {
    keep_until(match.data());
    start = match.data() + match.size();
  });
  keep_until(text.data() + text.size());
}

void find_matches(std::string_view text, const Regex& token, Index shortest, Tokens& tokens) {
  for_each_match(text, token, shortest, [&](std::string_view match) { tokens.push_back(match); });
}

}  // namespace redshank::compute
