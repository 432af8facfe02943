// The weights in a .params file.
#pragma once

#include <map>
#include <string>

#include "formats/companion.h"
#include "redshank/value.h"

namespace redshank::formats::mxnet {

/// By name, without "arg:" or "aux:".
using Params = std::map<std::string, Tensor, std::less<>>;

Params read_params(const File& file);

}  // namespace redshank::formats::mxnet
