// Before opset 7, a binary operator could line its second input up with any axis of its first.
#pragma once

#include <memory>

#include "ops/operator.h"

namespace redshank::ops {

/// An operator that becomes its node's modern form, with input 1 starting at `axis` of input 0. It
/// sets no types.
std::unique_ptr<Operator> make_old_broadcast(Index axis);

/// Makes the operator as Modern does, unless its node names such an axis.
template <auto Modern>
std::unique_ptr<Operator> with_old_broadcast(Setup& setup) {
  std::unique_ptr<Operator> modern = Modern(setup);
  const Attributes& attributes = setup.attributes();
  if (setup.opset() >= 7 || !attributes.flag("broadcast") || !attributes.has("axis")) return modern;
  return make_old_broadcast(attributes.get<Index>("axis"));
}

}  // namespace redshank::ops
