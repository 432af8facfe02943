// Attention, recognised backwards from its second product:
//
//   scores  = MatMul(queries [* scalar], keys [* scalar]) [* scalar]
//   scores  = [Where(keep, scores, scalar)] [+ bias]...
//   weights = Softmax(scores), perhaps with NaN made zero
//   output  = MatMul(weights, values)

#include <cmath>

#include "passes/match.h"
#include "passes/passes.h"

namespace redshank::passes {
namespace {

struct Scores {
  const Node* product = nullptr;
  float scale = 1;
  SmallVector<Edge*> biases{};
  Edge* condition = nullptr;
  bool keeps_where_true = true;
  float fill = 0;
};

/// Looks through products with scalars, and gathers those into `scale`.
Edge* unscaled(Edge* edge, float& scale) {
  while (const std::optional<WithScalar> scaled = as_scaled(edge->producer)) {
    if (edge->sole_consumer() == nullptr || !std::isnormal(scale * scaled->scalar)) break;
    scale *= scaled->scalar;
    edge = scaled->edge;
  }
  return edge;
}

std::optional<Scores> match_product(Edge* edge) {
  Scores scores;
  scores.product = sole_producer(unscaled(edge, scores.scale), "MatMul");
  return scores.product != nullptr ? std::optional(scores) : std::nullopt;
}

std::optional<Scores> match_selection(Edge* edge) {
  const Node* const where = sole_producer(edge, "Where");
  if (where == nullptr) return match_product(edge);

  for (const std::size_t kept : {1, 2}) {
    const std::optional<float> fill = scalar_beside(where->inputs[3 - kept], where->inputs[kept]);
    std::optional<Scores> scores = match_product(where->inputs[kept]);
    if (!fill || !scores) continue;
    scores->condition = where->inputs[0];
    scores->keeps_where_true = kept == 1;
    scores->fill = *fill;
    return scores;
  }
  return std::nullopt;
}

std::optional<Scores> match_scores(Edge* edge, int most_biases = 3) {
  const Node* const sum = most_biases > 0 ? sole_producer(edge, "Add") : nullptr;
  if (sum == nullptr) return match_selection(edge);

  for (const std::size_t i : {0, 1}) {
    if (std::optional<Scores> scores = match_scores(sum->inputs[i], most_biases - 1)) {
      scores->biases.push_back(sum->inputs[1 - i]);
      return scores;
    }
  }
  return std::nullopt;
}

/// The x of Where(IsNaN(x), 0, x), if nothing else uses it.
Edge* guarded_against_nan(const Edge* edge) {
  const Node* const where = sole_producer(edge, "Where");
  const Node* const test = where != nullptr ? sole_producer(where->inputs[0], "IsNaN") : nullptr;
  if (test == nullptr) return nullptr;
  Edge* const x = where->inputs[2];
  const bool matches = test->inputs[0] == x && scalar_beside(where->inputs[1], x) == 0.0F;
  return matches && x->consumers.size() == 2 && x->output_uses == 0 ? x : nullptr;
}

bool is_over_last_axis(const Node& softmax) {
  const std::optional<std::size_t> rank = rank_of(softmax.inputs[0]);
  const auto axis = softmax.attributes.get<Index>("axis", -1);
  return rank && (axis == -1 || axis + 1 == static_cast<Index>(*rank));
}

/// Heads of (batch, heads, positions, width), each repeated `count` times.
struct Repeated {
  Edge* heads;
  Index count;
};

/// Matches Reshape(Expand(Unsqueeze(heads, 2))), which is how grouped heads are exported.
std::optional<Repeated> match_repeated(const Edge* edge) {
  const Node* const reshape = producer(edge, "Reshape");
  const Node* const expand = reshape != nullptr ? producer(reshape->inputs[0], "Expand") : nullptr;
  const Node* const unsqueeze =
      expand != nullptr ? producer(expand->inputs[0], "Unsqueeze") : nullptr;
  if (unsqueeze == nullptr) return std::nullopt;

  Edge* const heads = unsqueeze->inputs[0];
  const std::optional<Shape>& wide = expand->output()->shape;
  if (!heads->shape || heads->shape->size() != 4 || !wide || wide->size() != 5) return std::nullopt;
  const Shape& from = *heads->shape;
  const Dim count = (*wide)[2];

  const bool matches = count.is_number() && count.number() > 1 && from[1].is_number() &&
                       unsqueeze->output()->shape == Shape{from[0], from[1], 1, from[2], from[3]} &&
                       *wide == Shape{from[0], from[1], count, from[2], from[3]} &&
                       edge->shape == Shape{from[0], from[1] * count, from[2], from[3]};
  return matches ? std::optional(Repeated{heads, count.number()}) : std::nullopt;
}

/// Has the keys and the values read from their unrepeated heads, if both are repeated alike.
void share_heads(Rewriter& rewriter, Node& anchor, Node& attention) {
  const Integers swap_last{0, 1, 3, 2};
  const Node* const transpose = producer(attention.inputs[1], "Transpose");
  if (transpose == nullptr || permutation_of(*transpose) != swap_last) return;

  const std::optional<Repeated> keys = match_repeated(transpose->inputs[0]);
  const std::optional<Repeated> values = match_repeated(attention.inputs[2]);
  if (!keys || !values || keys->count != values->count) return;
  attention.inputs[1] = rewriter.emit(anchor, transpose_node(keys->heads, swap_last));
  attention.inputs[2] = values->heads;
  attention.attributes.set("group", keys->count);
}

bool fuse(Rewriter& rewriter, Node& node) {
  if (!node.is("MatMul") || node.inputs[0]->type != ElementType::Float32) return false;
  Edge* const guarded = guarded_against_nan(node.inputs[0]);
  const Node* const softmax =
      guarded != nullptr ? producer(guarded, "Softmax") : sole_producer(node.inputs[0], "Softmax");
  if (softmax == nullptr || !is_over_last_axis(*softmax)) return false;
  std::optional<Scores> scores = match_scores(softmax->inputs[0]);
  if (!scores) return false;

  Edge* const queries = unscaled(scores->product->inputs[0], scores->scale);
  Edge* const keys = unscaled(scores->product->inputs[1], scores->scale);
  Edge* const values = node.inputs[1];
  if (rank_of(queries) < 2 || rank_of(keys) < 2 || rank_of(values) < 2) return false;

  Edge* bias = nullptr;
  for (Edge* const term : scores->biases) {
    bias = bias == nullptr ? term : rewriter.emit(node, {.op_type = "Add", .inputs = {bias, term}});
  }
  Edge* keep = scores->condition;
  if (!scores->keeps_where_true) keep = rewriter.emit(node, {.op_type = "Not", .inputs = {keep}});

  Node attention{.op_type = "Attend",
                 .domain = std::string(kInternalDomain),
                 .name = softmax->name,
                 .attributes = {{"scale", scores->scale},
                                {"fill", scores->fill},
                                {"zero_if_undefined", Index{guarded != nullptr ? 1 : 0}},
                                {"group", Index{1}}},
                 .inputs = {queries, keys, values, bias, keep}};
  share_heads(rewriter, node, attention);
  rewriter.replace(node, std::move(attention));
  return true;
}

/// The Concat that appends to a decoder's cache, if nothing in the graph but one node reads the
/// result.
const Node* match_cache(const Edge* edge) {
  const Node* const concat = producer(edge, "Concat");
  if (concat == nullptr || concat->inputs.size() != 2 || rank_of(edge) != 4 ||
      edge->consumers.size() != 1)
    return nullptr;
  const auto axis = concat->attributes.get<Index>("axis");
  return axis == 2 || axis == -2 ? concat : nullptr;
}

/// Attention can write the longer cache while it reads the old one.
bool absorb_cache(Rewriter& rewriter, Node& node) {
  if (!node.is_internal("Attend") || node.outputs.size() > 1 || node.attributes.flag("standard"))
    return false;
  const Node* const transpose = sole_producer(node.inputs[1], "Transpose");
  if (transpose == nullptr || permutation_of(*transpose) != Integers{0, 1, 3, 2}) return false;
  const Node* const keys = match_cache(transpose->inputs[0]);
  const Node* const values = match_cache(node.inputs[2]);
  if (keys == nullptr || values == nullptr) return false;

  Node cached = node;
  cached.inputs[1] = keys->inputs[1];
  cached.inputs[2] = values->inputs[1];
  cached.inputs.insert(cached.inputs.end(), {keys->inputs[0], values->inputs[0]});
  cached.outputs = {node.output(), keys->output(), values->output()};

  // None of these comes after this node, and the new one uses all that they did.
  Graph& graph = rewriter.graph;
  const SmallVector<Node*> replaced{&node, node.inputs[1]->producer, keys->output()->producer,
                                    values->output()->producer};
  graph.add_node(std::move(cached), &node);
  for (Node* const old : replaced) graph.remove_node(*old);
  return true;
}

}  // namespace

void fuse_attention(Rewriter& rewriter) {
  rewriter.apply({{"attention", fuse}, {"key/value cache", absorb_cache}});
  merge_repeats(rewriter);  // layers that share their masks now share the sum of them
}

}  // namespace redshank::passes
