// The products into which ONNX Runtime's optimiser folds their neighbours. Each is taken apart
// again, and the passes fuse what suits our kernels.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

std::unique_ptr<Operator> make_fused_conv(Setup& setup);
std::unique_ptr<Operator> make_fused_gemm(Setup& setup);
std::unique_ptr<Operator> make_fused_matmul(Setup& setup);

}  // namespace redshank::ops
