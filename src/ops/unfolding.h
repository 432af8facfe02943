// The operators that unfold an image into the columns of a matrix, or fold it back.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

std::unique_ptr<Operator> make_deform_conv(Setup& setup);
std::unique_ptr<Operator> make_col2im(Setup& setup);

}  // namespace redshank::ops
