// Turning names into edges. This is where nodes are sorted, bodies find their captures and
// functions are inlined.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/document.h"
#include "formats/onnx_function.h"
#include "formats/onnx_node.h"
#include "formats/onnx_tensor.h"
#include "graph/graph.h"

namespace redshank::formats {

struct StoredGraph;

/// What all the scopes of a model share.
struct Reading {
  Source& source;
  const Functions& functions;
  Ownership ownership;           // of constants
  Document* document = nullptr;  // set if the model is to be written again

  std::size_t constant_bytes = 0;
  std::size_t inlined_nodes = 0;
  std::size_t inlined_bytes = 0;
};

/// The names that a graph, a body or a call of a function defines. A call adds its nodes to the
/// graph of its caller.
class Scope {
 public:
  /// The outermost scope.
  Scope(Reading& reading, const Frame& frame, Graph& graph)
      : reading_(reading), frame_(frame), graph_(graph) {}

  void define(std::string_view name, Edge* edge);
  void define_constant(std::string_view name, Tensor value);
  [[nodiscard]] bool defines(std::string_view name) const { return definitions_.contains(name); }

  /// Adds NodeProtos to the graph, each after those whose results it reads.
  void add_nodes(std::span<const std::string_view> nodes);

  /// Gives the outputs of custom operators the element types that the graph declares for them. An
  /// operator that cannot tell its own falls back on these.
  void suggest_custom_types(const StoredGraph& stored);

  /// Makes the values that ValueInfoProtos name the graph's outputs, which completes it.
  void add_outputs(std::span<const std::string_view> declarations);

  /// What a complete graph declares. What it says of its other values goes to the document.
  [[nodiscard]] Interface describe(const StoredGraph& stored) const;

 private:
  static constexpr std::size_t kNoNode = SIZE_MAX;

  using Name = std::pair<const Frame*, std::string_view>;

  /// With neither an edge nor a node, it is an input that a call has left out.
  struct Definition {
    Edge* edge = nullptr;
    std::size_t node = kNoNode;  // the index in nodes_ of its producer, until that is added

    [[nodiscard]] bool is_absent() const { return edge == nullptr && node == kNoNode; }
  };

  /// What the bodies of one node read from outside.
  struct Captures {
    std::vector<Name> names;
    std::map<Name, std::size_t> positions;

    /// Gives a body an input for each, after its `declared` ones.
    void complete(Graph& body, std::size_t declared) const;
  };

  struct Pending {
    enum class Mark { Waiting, Open, Added };

    StoredNode stored;
    const Function* callee = nullptr;
    std::vector<Name> reads{};  // its inputs and then its captures
    Mark mark = Mark::Waiting;
  };

  /// A body's scope if there are `captures`, and otherwise a call's.
  Scope(Scope& outer, const Frame& frame, Graph& graph, Captures* captures);

  Definition& declare(std::string_view name);
  void declare_node(std::string_view bytes);
  [[nodiscard]] const Function* callee_of(const StoredNode& stored) const;
  void charge(std::size_t nodes, std::size_t bytes);

  [[nodiscard]] std::pair<const Scope*, const Definition*> find(const Name& name) const;
  std::optional<Edge*> edge_called(const Name& name);
  Edge* capture(const Name& name);

  void add_in_order(std::size_t root);
  void open(Pending& pending);
  std::size_t resolve_inputs(Pending& pending);
  void add(Pending& pending);
  void read_body(const StoredGraph& stored);
  void inline_call(const Pending& call);

  Reading& reading_;
  const Frame& frame_;
  Graph& graph_;
  Scope* outer_ = nullptr;
  int depth_ = 0;
  bool is_inlined_ = false;

  Captures* captures_ = nullptr;
  std::size_t declared_inputs_ = 0;
  bool has_custom_ = false;

  std::unordered_map<std::string_view, Definition> definitions_;
  std::vector<Pending> nodes_;
};

}  // namespace redshank::formats
