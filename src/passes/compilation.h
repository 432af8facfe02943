#pragma once

#include <map>
#include <string>

#include "base/crew.h"
#include "graph/graph.h"
#include "passes/compile.h"
#include "passes/identities.h"

namespace redshank::passes {

/// Gathers all that a model needs and Redshank lacks, so that one error can list it.
class Gaps {
 public:
  /// A node whose operator is not in the registry or, if `too_old` is set, not at its opset.
  void add_unknown(const Node& node, bool too_old);

  /// A node that its operator has refused, with an error that begins with the node's label.
  void add_refused(const Node& node, const Error& error);

  /// Throws if the model cannot run.
  void report() const;

 private:
  std::map<std::string, int> unknown_;
  std::map<std::string, std::string> refused_;  // one example for each reason
};

/// What a load may still spend on folding the model's own nodes. It grows with the weights, all of
/// which may be dequantised, scaled and converted, in each body that reads them.
class FoldingAllowance {
 public:
  FoldingAllowance() = default;
  explicit FoldingAllowance(const Graph& model);

  /// Returns false, and spends nothing, unless there is enough of both.
  bool spend(double bytes, double operations);

 private:
  double bytes_ = 0x1p28;  // of results
  double operations_ = 0x1p32;
};

/// What the passes over a graph and over its bodies share.
struct Compilation {
  Crew& crew;
  bool optimize;
  FoldingAllowance allowance{};
  Gaps gaps{};
  bool has_bodies = false;  // among the graphs met so far; only then do constants need identities
  Identities identities{};
  Rewrites rewrites{};
  int open_loops = 0;  // around the body that is being analysed
};

}  // namespace redshank::passes
