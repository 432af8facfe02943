// The means by which passes change a graph, keeping every edge's facts true.
#pragma once

#include <functional>
#include <initializer_list>
#include <list>
#include <span>
#include <string_view>
#include <unordered_set>

#include "graph/graph.h"
#include "ops/instance.h"
#include "passes/compilation.h"

namespace redshank::passes {

class Rewriter;

struct Pattern {
  std::string_view name;

  /// Looks at a node and, if it is the end of the pattern, rewrites that and returns true.
  bool (*rewrite)(Rewriter& rewriter, Node& node);
};

/// How far folding may widen weights. Each stage waits for the passes that can use them as they
/// are.
enum class Folding {
  KeepingCodes,   // leaves what dequantizes_weights() or widens_weights() holds for
  KeepingNarrow,  // leaves only the latter
  Everything,
};

class Rewriter {
 public:
  Rewriter(Graph& rewritten, Compilation& shared) : graph(rewritten), compilation(shared) {}

  /// Visits the nodes in order, but for those that are added on the way. The visitor may remove
  /// any.
  void for_each_node(const std::function<void(Node&)>& visit);

  /// Tries the patterns on every node, again and again until none matches.
  void apply(std::initializer_list<Pattern> patterns);

  /// Checks a node and infers its outputs' facts.
  ops::Instance infer(Node& node);

  /// Replaces a node whose inputs are constants by its results, unless those would take more memory
  /// than they are worth.
  bool fold(Node& node, Folding folding = Folding::KeepingCodes);

  /// The same for a node that no pass needs folded. Past the compilation's allowance, it is left
  /// for the run.
  bool fold_if_allowed(Node& node, Folding folding = Folding::KeepingCodes);
  void fold_all(Folding folding);

  /// Adds a node just before `anchor`, and gives its one output, which is folded if it can be.
  Edge* emit(Node& anchor, Node addition);

  /// Puts `replacement` in the place of `node`. It takes over the outputs, and the name if it has
  /// none.
  void replace(Node& node, Node replacement);

  /// Removes `node`, whose one output is the same as `edge`.
  void bypass(Node& node, Edge* edge);

  /// The same for any number of outputs. The entry of one that is left out is ignored.
  void bypass(Node& node, std::span<Edge* const> edges);

  /// Removes `node`, and then whatever that leaves unused.
  void remove(Node& node);
  void remove_if_unused(Node& node);

  Edge* constant(Tensor value) { return graph.add_constant("constant", std::move(value)); }
  Edge* integers(std::span<const Index> values);

  /// Whether this is one of the graph's inputs.
  bool is_input(const Edge* edge);

  Graph& graph;
  Compilation& compilation;

 private:
  bool fold(Node& node, Folding folding, FoldingAllowance* allowance);

  std::unordered_set<const Edge*> inputs_;  // the first of the graph's, which only gains more
  std::list<Node>::iterator next_ = graph.nodes().end();
};

/// Whether this is a Cast to float32 of a float16 or bfloat16 constant that may be a weight.
bool widens_weights(const Node& node);

/// Whether this is a DequantizeLinear whose inputs are all constants, and that may give weights or
/// a bias: anything but a lone number that is not int32.
bool dequantizes_weights(const Node& node);

}  // namespace redshank::passes
