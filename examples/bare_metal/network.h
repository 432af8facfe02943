// The model, on Redshank's kernels.
#pragma once

#include "model.h"

/// Lays the weights out as the kernels read them. Call it once, before classify().
void pack_weights();

Probabilities classify(const Image& image);
