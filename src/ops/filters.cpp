#include "ops/filters.h"

#include <algorithm>

#include "compute/weight_store.h"

namespace redshank::ops {

compute::FilterShape filter_shape(std::span<const Index> weights, Index groups, bool transposed) {
  compute::FilterShape shape{groups, weights[0] / groups, weights[1]};
  if (transposed) std::swap(shape.outputs, shape.channels);
  std::ranges::copy_backward(weights.subspan(2), shape.taps.end());
  return shape;
}

compute::FilterSource filter_source(const Layout& weights, Index groups, bool transposed) {
  compute::FilterSource source{0, weights.shape[0] / groups * weights.strides[0],
                               weights.strides[0], weights.strides[1]};
  if (transposed) std::swap(source.output_stride, source.channel_stride);
  std::ranges::copy_backward(weights.strides.slice(2), source.tap_strides.end());
  return source;
}

std::string store_key(const compute::Filter& filter, const std::string& name) {
  return text("{} filter in {} {}", to_string(filter.form), filter.shape.groups, name);
}

void pack(compute::Filter& filter, const compute::FilterSource& source, const Tensor& weights,
          const std::string& name, Preparation& preparation) {
  filter.data =
      preparation.store.get(store_key(filter, name), filter.bytes(), [&](std::byte* packed) {
        compute::pack_filter(filter, source, weights.data(), packed, preparation.crew);
      });
}

}  // namespace redshank::ops
