// How the attention operators of com.microsoft hide keys: by adding a large negative number to
// their scores.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

/// That addend, as (batch, 1, queries or 1, all keys), from the attribute `fill`.
///
/// The first three inputs are the shapes of the queries, the new keys and any past keys, each
/// (batch, heads, positions, width). So layers of one size share one node. The last input is a mask
/// of int32, if there is one:
///
///   (batch)                      where each member's keys end
///   (2 * batch)                  those ends, and then where the keys start
///   (3 * batch + 2)              those ends, and then offsets that only a GPU needs
///   (batch, all keys)            positive for the keys that are seen
///   (batch, queries, all keys)   the same, for each query
///   (batch or 1, 1)              treats all keys alike, and so hides none
///
/// If it is `causal`, query i sees no key after the past ones and i + 1 new ones, but the last
/// query sees all. That is Attend's causality when there are as many new keys as queries.
std::unique_ptr<Operator> make_key_bias(Setup& setup);

}  // namespace redshank::ops
