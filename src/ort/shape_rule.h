#pragma once

#include "ort/signature.h"

namespace redshank::ort {

/// Sets the types of the outputs of a node that fits, and what its operator's InferOutputShapeFn
/// can be relied on to say of their shapes.
void infer_outputs(const Signature& signature, NodeInfo& node);

}  // namespace redshank::ort
