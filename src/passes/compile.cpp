#include "passes/compile.h"

#include "passes/analyze.h"
#include "passes/passes.h"

namespace redshank::passes {
namespace {

/// Takes an analysed graph, and each of its bodies, to the form that runs.
void rewrite(Rewriter& rewriter, Compilation& compilation) {
  rewriter.for_each_node([&](Node& node) { rewriter.remove_if_unused(node); });

  if (compilation.optimize) {
    simplify(rewriter);
    fuse_functions(rewriter);
    fuse_attention(rewriter);
  }

  lower_products(rewriter);
  rewriter.for_each_node([&](Node& node) { rewriter.fold(node, /*widen_weights=*/true); });

  if (compilation.optimize) {
    fuse_products(rewriter);
    fuse_blocks(rewriter);
    fuse_formulas(rewriter);
  }

  for (const Node& node : rewriter.graph.nodes()) {
    for (const Body& body : node.bodies()) {
      Rewriter inner(*body, compilation.crew, &compilation.identities);
      rewrite(inner, compilation);
    }
  }
}

}  // namespace

void compile(Graph& graph, bool optimize, Crew& crew) {
  Compilation compilation{crew, optimize};
  Rewriter rewriter(graph, crew);
  Analysis analysis(rewriter, compilation);
  rewriter.for_each_node([&](Node& node) { analysis.visit(node); });
  compilation.gaps.report();
  rewrite(rewriter, compilation);
}

}  // namespace redshank::passes
