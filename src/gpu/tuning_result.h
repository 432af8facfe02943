#pragma once

#include <string>

namespace redshank::gpu {

/// What the search of one problem found.
struct TuningResult {
  std::string problem;
  int candidates = 0;
  int rejected = 0;  // which failed to run, or gave a wrong result
  double untuned_seconds = 0;
  double seconds = 0;
};

}  // namespace redshank::gpu
