// Common subexpression elimination.

#include <string>
#include <unordered_map>

#include "ops/registry.h"
#include "passes/identities.h"
#include "passes/passes.h"

namespace redshank::passes {
namespace {

/// A model's functions may import other opsets, in which an operator means something else. What a
/// pass makes stands in for a node of any of them.
bool have_like_opsets(const Node& a, const Node& b) {
  return a.opset == b.opset || a.opset == kNewestOpset || b.opset == kNewestOpset;
}

}  // namespace

void merge_repeats(Rewriter& rewriter) {
  std::unordered_map<std::string, Node*> seen;
  rewriter.for_each_node([&](Node& node) {
    if (ops::find_definition(node)->is_random) return;
    const auto [entry, is_new] = seen.try_emplace(signature(node), &node);
    if (!is_new && have_like_opsets(node, *entry->second))
      rewriter.bypass(node, entry->second->outputs);
  });
}

}  // namespace redshank::passes
