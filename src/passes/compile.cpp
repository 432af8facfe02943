#include "passes/compile.h"

#include "passes/passes.h"

namespace redshank::passes {

void compile(Graph& graph, std::vector<std::string> missing, bool optimize, Crew& crew) {
  Rewriter rewriter(graph, crew);
  analyze(rewriter, std::move(missing), optimize);
  remove_dead_nodes(rewriter);

  if (optimize) {
    simplify(rewriter);
    fuse_functions(rewriter);
    fuse_attention(rewriter);
  }

  lower_products(rewriter);
  rewriter.for_each_node([&](Node& node) { rewriter.fold(node, /*widen_weights=*/true); });

  if (optimize) {
    fuse_products(rewriter);
    fuse_blocks(rewriter);
    fuse_formulas(rewriter);
  }
}

}  // namespace redshank::passes
