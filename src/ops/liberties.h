#pragma once

namespace redshank::ops {

/// The ways in which the user lets operators trade accuracy for speed.
struct Liberties {
  bool winograd = true;
  bool narrowing = false;  // of float32 products, to bfloat16 or, with quantised weights, to int8
};

}  // namespace redshank::ops
