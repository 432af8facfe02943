// The internal operator Attend, for a device that computes attention in its own way.
#pragma once

#include <functional>

#include "compute/attention.h"
#include "ops/operator.h"

namespace redshank::ops {

/// The input that holds the keys' lengths, which the step checks on the host.
inline constexpr std::size_t kAttendLengths = 7;

using AttentionFunction =
    std::function<void(const compute::Attention::Layouts&, const compute::Attention::Options&,
                       const compute::Attention::Operands&)>;

/// The step joins any cache first, and then calls `attend` with one part of keys and values.
Step bind_attend(const Operator& op, Binding& binding, const AttentionFunction& attend);

}  // namespace redshank::ops
