// A convolution's shape rule, and its weights, from a model's tensor to the session's store.
#pragma once

#include <optional>
#include <string>

#include "compute/convolution.h"
#include "compute/filter.h"
#include "ops/operator.h"
#include "ops/window.h"

namespace redshank::ops {

Index read_groups(const Attributes& attributes);

/// The shape of the output, once the input, the weights, the bias and the residual are checked.
Shape filtered_shape(const Inference& in, const WindowAttributes& attributes, Index groups,
                     bool transposed = false);

/// Whether the shape rule has checked the attributes, which it cannot until every rank is known.
bool is_checked(const Node& node);

/// The input's shape, if its spatial axes are numbers. An open batch is taken to be 1.
std::optional<Extents> known_image(const Node& node);

// The weights are (outputs, channels of a group, taps...) or, if `transposed`,
// (channels, outputs of a group, taps...).
compute::FilterShape filter_shape(std::span<const Index> weights, Index groups,
                                  bool transposed = false);
compute::FilterSource filter_source(const Layout& weights, Index groups, bool transposed = false);

/// The form that the fast algorithms take. Throws if there are over three spatial axes.
compute::ConvolutionShape convolution_shape(const WindowAttributes& attributes,
                                            std::span<const Index> input,
                                            std::span<const Index> weights, Index groups,
                                            bool transposed = false);

/// What the store calls this form of the weights that have that name.
std::string store_key(const compute::Filter& filter, const std::string& name);

/// Gives a filter its packed data, from the store.
void pack(compute::Filter& filter, const compute::FilterSource& source, const Tensor& weights,
          const std::string& name, Preparation& preparation);

}  // namespace redshank::ops
