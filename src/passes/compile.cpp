#include "passes/compile.h"

#include "passes/analyze.h"
#include "passes/passes.h"

namespace redshank::passes {
namespace {

/// Takes an analysed graph, and each of its bodies, to the form that runs.
void rewrite(Graph& graph, Compilation& compilation, Target target) {
  Rewriter rewriter(graph, compilation);
  rewriter.for_each_node([&](Node& node) { rewriter.remove_if_unused(node); });

  if (compilation.optimize) {
    simplify(rewriter);
    move_codes(rewriter);
    lower_quantized(rewriter);
  }

  // Passes that read quantised weights as they are come here. What they leave is dequantised.
  if (compilation.optimize) lower_low_bit(rewriter);
  rewriter.fold_all(Folding::KeepingNarrow);

  if (compilation.optimize) {
    fuse_functions(rewriter);
    fuse_attention(rewriter);
  }

  lower_products(rewriter);
  rewriter.fold_all(Folding::Everything);

  if (compilation.optimize) {
    fuse_products(rewriter);
    if (target == Target::Cpu) fuse_blocks(rewriter);  // for the sake of its caches
    fuse_formulas(rewriter);
  }

  for (const Node& node : graph.nodes()) {
    for (const Body& body : node.bodies()) rewrite(*body, compilation, target);
  }
}

}  // namespace

Rewrites compile(Graph& graph, bool optimize, Crew& crew, Target target) {
  Compilation compilation{crew, optimize, FoldingAllowance(graph)};
  Analysis analysis(graph, compilation);
  analysis.rewriter.for_each_node([&](Node& node) { analysis.visit(node); });
  compilation.gaps.report();
  rewrite(graph, compilation, target);
  return std::move(compilation.rewrites);
}

}  // namespace redshank::passes
