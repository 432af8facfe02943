// Single numbers of any type in kReals, to and from decimal text. No locale has a say.
#pragma once

#include <string>
#include <string_view>

#include "compute/minifloat.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// The fewest digits that read back as the same number, or "INF", "-INF" or "NaN". Only magnitudes
/// below 1e-4 or from 1e16 have an exponent. A type narrower than float32 is written as one.
std::string write_numeral(ElementType type, const void* number);

/// Reads a numeral that may have a sign, a fraction, an exponent and blanks around it, and converts
/// it as convert() does. Throws if it is anything else.
void read_numeral(std::string_view numeral, ElementType type, void* number,
                  Float8Rounding rounding = {});

}  // namespace redshank::compute
