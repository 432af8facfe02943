#include "gpu/walk.h"

#include "compute/strided_loop.h"

namespace redshank::gpu {

Walk::Walk(const Extents& shape, std::span<const Extents> strides) : operands_(strides.size()) {
  for (const auto [extent, axis] : compute::merge_axes(shape, strides)) {
    extents_.push_back(extent);
    for (const Extents& operand : strides) strides_.push_back(operand[axis]);
  }
  if (extents_.empty()) strides_.resize(operands_, 1);

  // Even ranks alone make for half the programs.
  extents_.resize(round_up(std::max<Index>(std::ssize(extents_), 1), 2), 1);
  strides_.resize(extents_.size() * operands_, 0);
}

Extents Walk::counter(std::size_t rank, std::size_t axis) {
  Extents strides(rank, 0);
  strides[axis] = 1;
  return strides;
}

bool Walk::divides(std::size_t operand, Index count) const {
  for (std::size_t axis = 1; axis < extents_.size(); ++axis) {
    if (strides_[axis * operands_ + operand] % count != 0) return false;
  }
  return extents_[0] % count == 0;
}

void Walk::widen(Index count) {
  extents_[0] /= count;
  for (std::size_t i = operands_; i < strides_.size(); ++i) strides_[i] /= count;
}

void Walk::read4(Launch& launch, std::string name, std::size_t operand, const void* address) const {
  launch.read4(std::move(name), address, divides(operand, 4), step(operand));
}

void Walk::write4(Launch& launch, std::string name, std::size_t operand, void* address) const {
  launch.write4(std::move(name), address, divides(operand, 4), step(operand));
}

void Walk::run(Context& context, Launch launch, Index span) const {
  launch.sources.insert_at(0, "walk");
  launch.define("RANK", extents_.size()).define("OPERANDS", operands_).define("SPAN", span);
  launch.integers("extents", extents_).integers("strides", strides_);
  context.run_items(
      std::move(launch),
      checked_multiply(ceil_div(extents_[0], span), checked_product(extents_.slice(1))),
      context.usual_threads());
}

}  // namespace redshank::gpu
