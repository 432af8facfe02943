// A convolution's weights, from a model's tensor to the session's store.
#pragma once

#include <string>

#include "compute/filter.h"
#include "ops/operator.h"

namespace redshank::ops {

// The weights are (outputs, channels of a group, taps...) or, if `transposed`,
// (channels, outputs of a group, taps...).
compute::FilterShape filter_shape(std::span<const Index> weights, Index groups,
                                  bool transposed = false);
compute::FilterSource filter_source(const Layout& weights, Index groups, bool transposed = false);

/// What the store calls this form of the weights that have that name.
std::string store_key(const compute::Filter& filter, const std::string& name);

/// Gives a filter its packed data, from the store.
void pack(compute::Filter& filter, const compute::FilterSource& source, const Tensor& weights,
          const std::string& name, Preparation& preparation);

}  // namespace redshank::ops
