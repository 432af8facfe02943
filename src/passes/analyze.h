// The first walk through a graph, after which every edge has its facts.
#pragma once

#include <vector>

#include "ops/composite.h"
#include "passes/compilation.h"
#include "passes/rewriter.h"
#include "passes/widen.h"

namespace redshank::passes {

/// Upgrades and infers nodes, expands composite operators, runs float16 in float32, and folds
/// constants and shape arithmetic. What is unsupported goes to the compilation's gaps, and leaves
/// edges that are *lost*: they have no type.
class Analysis {
 public:
  Analysis(Graph& graph, Compilation& compilation)
      : rewriter(graph, compilation), widener_(rewriter) {}

  /// The node's inputs must have their facts. It may be removed.
  void visit(Node& node);

  Rewriter rewriter;

 private:
  void infer_and_reduce(Node& node, ops::Widening widening);
  void expand(Node& node, const ops::CompositeOperator& composite);
  void fold_elements(Node& node);

  Widener widener_;
};

inline bool is_lost(const Edge* edge) {
  return edge != nullptr && edge->type == ElementType::Undefined;
}

/// Adds nodes on behalf of `node`, before `place` or at the end, and analyses each as it comes.
class Parts final : public ops::Expansion {
 public:
  Parts(Analysis& analysis, const Node& node, Node* place);
  ~Parts() override;

  using Expansion::add;
  std::vector<Edge*> add(Node part, std::size_t outputs) override;
  std::vector<Edge*> call(const Graph& body, std::vector<Edge*> arguments) override;
  void output(std::size_t i, Edge* edge) override;

  /// As call(), but `inputs` are all of the body's, and errors are left as they are.
  std::vector<Edge*> copy(const Graph& body, std::span<Edge* const> inputs);

  /// Another edge for a constant, perhaps of another graph.
  Edge* copy_constant(const Edge& original);

 private:
  void hold(Edge* edge) override;
  std::vector<Edge*> insert(Node part);

  Analysis& analysis_;
  Graph& graph_;

  // Takes every edge that has been given out, so that none is removed as unused, and so that it is
  // told of their replacements. The parts come before it.
  Node& holder_;
};

}  // namespace redshank::passes
