// The heads of attention, which lie as (batch, heads, positions, width), or else side by side as
// (batch, positions, heads x width).
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

/// The width of each of `heads` that lie along the last axis of input i. Throws if there is none.
Dim head_width(const Inference& in, std::size_t i, Index heads);

/// The shape of input i in the first form. If it is in the second, it has `heads` of them.
Shape shape_by_heads(const Inference& in, std::size_t i, Index heads);
Layout layout_by_heads(const Layout& layout, Index heads);

/// Throws unless the heads of the queries, input `queries`, fall in equal groups, one for each of
/// input `shared`.
void check_head_groups(const Inference& in, std::size_t queries, std::size_t shared);

/// A view of the input in the first form, given the attribute `heads`. With `side_by_side`, the
/// input must be in the second.
std::unique_ptr<Operator> make_split_heads(Setup& setup);

/// Input 0, from the first form to the form of input 1.
std::unique_ptr<Operator> make_join_heads(Setup& setup);

/// Input 0, with each head repeated so that there are as many as input 1 has.
std::unique_ptr<Operator> make_repeat_heads(Setup& setup);

}  // namespace redshank::ops
