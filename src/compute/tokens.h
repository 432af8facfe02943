// Ways to cut a text into tokens. Each appends parts of the text to a list.
#pragma once

#include <string_view>
#include <vector>

#include "base/index.h"
#include "compute/regex.h"

namespace redshank::compute {

using Tokens = std::vector<std::string_view>;

void split_characters(std::string_view text, Tokens& tokens);

/// Cuts at the first `most_cuts` delimiters. Tokens may be empty, but an empty text has none.
void split_at_delimiter(std::string_view text, std::string_view delimiter, Index most_cuts,
                        Tokens& tokens);

/// Cuts at the first `most_cuts` runs of white space. No token starts or ends with any.
void split_at_spaces(std::string_view text, Index most_cuts, Tokens& tokens);

// These two keep only tokens of at least `shortest` characters, which must be 1 or more.

/// What lies between the matches that are not empty.
void split_at_matches(std::string_view text, const Regex& separator, Index shortest,
                      Tokens& tokens);

/// The matches themselves.
void find_matches(std::string_view text, const Regex& token, Index shortest, Tokens& tokens);

}  // namespace redshank::compute
