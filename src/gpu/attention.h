// Attention, as two products with a softmax between them.
//
// The scores are held, for as many queries at a time as fit. A fused kernel would keep a whole row
// of the output for each thread, and a small GPU has too few registers for that. This way the
// products are those that the tuner has searched.
#pragma once

#include "compute/attention.h"
#include "gpu/context.h"

namespace redshank::gpu {

/// There is one part of keys and values, and no sink. The lengths are on the host.
void attend(Context& context, const compute::Attention::Layouts& layouts,
            const compute::Attention::Options& options,
            const compute::Attention::Operands& operands);

/// A strided array that may be absent.
struct Strided {
  const void* data = nullptr;
  Extents strides{};
};

/// Applies the softcap, the masks and the band to scores of (..., queries, keys).
struct ScoreMask {
  Extents shape;
  Strided in;
  Strided out;
  Strided bias{};
  Strided keep{};
  compute::Attention::Options options{};
};

void mask_scores(Context& context, const ScoreMask& mask);

}  // namespace redshank::gpu
