// The operators of the family ml_features that take or give maps.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

std::unique_ptr<Operator> make_cast_map(Setup& setup);
std::unique_ptr<Operator> make_dict_vectorizer(Setup& setup);
std::unique_ptr<Operator> make_zip_map(Setup& setup);

}  // namespace redshank::ops
