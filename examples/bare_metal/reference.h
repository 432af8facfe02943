// The model as plain loops in float64, to check the kernels against.
#pragma once

#include "model.h"

Probabilities classify_plainly(const Image& image);
