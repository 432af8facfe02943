#pragma once

#include "base/crew.h"

namespace redshank::compute {

/// What this machine can do at best, to set a profile's figures against.
struct Peaks {
  double gflops;
  double gigabytes_per_second;
};

/// Times the GEMM kernel on operands in L1, and on weights far larger than the caches.
Peaks measure_peaks(Crew& crew);

}  // namespace redshank::compute
