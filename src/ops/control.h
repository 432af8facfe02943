// What the passes share with the operators that run bodies.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/graph.h"

namespace redshank::ops {

/// An attribute that stands in for a branch of If that is proved to fail: the error's message.
inline constexpr char kBranchError[] = "branch_error";

/// What the inputs and outputs of a Scan are.
struct ScanForm {
  /// An input or output that is taken a slice at a time.
  struct Scanned {
    Index axis;
    bool backwards;
  };

  explicit ScanForm(const Node& node);

  bool is_batched;          // as at opset 8: everything has a batch axis first, not counted here
  std::size_t first_state;  // among the inputs, after the lengths of a batch
  std::size_t states;
  std::vector<Scanned> inputs;
  std::vector<Scanned> outputs;
};

}  // namespace redshank::ops
