// Characters in UTF-8. No locale has a say. A byte that is not part of a valid character counts as
// a character of its own, which has no case and is not a space.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/index.h"

namespace redshank::compute {

enum class LetterCase : std::uint8_t { Unchanged, Lower, Upper };

/// Changes each character by itself, into one other.
std::string with_case(std::string_view text, LetterCase wanted);

/// The first character of a text that is not empty.
std::string_view first_character(std::string_view text);

/// Whether a text has at least `count` characters.
bool has_characters(std::string_view text, Index count);

/// Whether a character has Unicode's White_Space property.
bool is_space(std::string_view character);

}  // namespace redshank::compute
