#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace redshank::runtime {

struct StepProfile {
  std::string name;
  std::string op_type;
  std::string algorithm{};
  std::string device = "cpu";
  std::vector<std::vector<std::int64_t>> input_shapes{};
  std::vector<std::vector<std::int64_t>> output_shapes{};
  double start_seconds = 0;
  double seconds = 0;
  std::int64_t flops = 0;  // of the direct algorithm
  std::int64_t bytes = 0;  // of every input and output, once

  /// On the calling thread, where the system has them.
  std::map<std::string, std::int64_t> counters{};
};

/// One run, step by step.
struct Profile {
  double bind_seconds = 0;
  std::int64_t arena_bytes = 0;
  std::vector<StepProfile> steps;
};

}  // namespace redshank::runtime
