// Functions of each line of an array of float32. Each is as its namesake in src/compute/.
#pragma once

#include "compute/extremes.h"
#include "compute/lines.h"
#include "compute/local_response.h"
#include "compute/reduce.h"
#include "gpu/context.h"

namespace redshank::gpu {

/// It serves every kind but Variance.
void reduce(Context& context, compute::ReduceKind kind, const compute::Lines& lines, const void* in,
            void* out);

void find_extremes(Context& context, compute::Extreme extreme, const compute::Lines& lines,
                   const void* in, void* out);

struct SoftmaxKind {
  bool logarithm = false;
  bool zero_if_undefined = false;  // in place of NaN
  bool zero_if_hidden = false;     // for a line that is all minus infinity
};

/// `out` has the lines `to`, which are as many and as long.
void softmax(Context& context, SoftmaxKind kind, const compute::Lines& from, const void* in,
             const compute::Lines& to, void* out);

void local_response(Context& context, const compute::LocalResponse& form,
                    const compute::Lines& lines, const void* in, void* out);

/// The operands of a normalisation. All but the first two may be null.
struct Normalizing {
  const void* in;
  void* out;
  const void* scale;
  const void* bias;
  float epsilon;
};

/// Of dense rows. Without `centre`, the mean is taken as zero. The statistics may be null.
void normalize_rows(Context& context, const Normalizing& operands, Index rows, Index columns,
                    bool centre, void* means, void* factors);

/// Of dense, channels-last images, whose shape is (images, channels, pixels).
void normalize_groups(Context& context, const Normalizing& operands, const Extents& shape,
                      Index groups, bool shared_parameters);

}  // namespace redshank::gpu
