// The small questions that patterns ask of a graph, and the nodes that several of them make.
#pragma once

#include <optional>
#include <string_view>

#include "passes/rewriter.h"

namespace redshank::passes {

/// The standard operator `op_type` that makes `edge`, or null.
Node* producer(const Edge* edge, std::string_view op_type);

/// The same, if the edge has one use, so that a rewrite leaves the producer dead.
Node* sole_producer(const Edge* edge, std::string_view op_type);

/// The same for any operator.
Node* sole_producer(const Edge* edge);

std::optional<std::size_t> rank_of(const Edge* edge);

/// Whether the two are proved to have one shape.
bool same_shape(const Edge* a, const Edge* b);

/// The value of a float32 constant of one element that cannot raise the rank of `beside`.
std::optional<float> scalar_beside(const Edge* edge, const Edge* beside);

/// An edge, and a number that it is combined with.
struct WithScalar {
  Edge* edge;
  float scalar;
};

/// Takes apart a product with, or a division by, a scalar.
std::optional<WithScalar> as_scaled(const Node* node);

/// Takes apart a sum with a scalar.
std::optional<WithScalar> as_offset(const Node* node);

/// Whether a constant is `exact`, as nearly as exporters write such numbers.
bool is_about(double constant, double exact);

/// Whether a list among the node's attributes is absent, or holds only `value`.
bool all_are(const Node& node, std::string_view attribute, Index value);

/// The permutation of a Transpose, if its input's rank is known.
std::optional<Integers> permutation_of(const Node& transpose);

Node transpose_node(Edge* input, Integers permutation);
Node cast_node(Edge* input, ElementType to);

/// A copy of a node with input i set, for which the list is lengthened if need be.
Node with_input(Node node, std::size_t i, Edge* edge);

/// Emits an int64 tensor of these elements. Null if a symbol's origin is no longer in the graph.
Edge* emit_dims(Rewriter& rewriter, Node& anchor, const Extents& shape, const Shape& elements);

/// The target of a Reshape, if it means the same whatever it is applied to: it copies no size.
std::optional<Shape> literal_target(const Node& reshape);

/// For a Reshape of the product of `rows` with a matrix of shape `weights`: emits the rows in the
/// shape that gives its result directly. Null unless it is proved to leave the last axis alone.
Edge* reshape_rows(Rewriter& rewriter, Node& reshape, Edge* rows, const Shape& weights);

}  // namespace redshank::passes
