// Common subexpression elimination.

#include <string>
#include <unordered_map>

#include "ops/registry.h"
#include "passes/identities.h"
#include "passes/passes.h"

namespace redshank::passes {

void merge_repeats(Rewriter& rewriter) {
  std::unordered_map<std::string, Node*> seen;
  rewriter.for_each_node([&](Node& node) {
    if (ops::find_definition(node)->is_random) return;
    const auto [entry, is_new] = seen.try_emplace(signature(node), &node);
    if (!is_new) rewriter.bypass(node, entry->second->outputs);
  });
}

}  // namespace redshank::passes
