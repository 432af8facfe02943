// The analysis of If, Loop, Scan and SequenceMap.
//
// Each body is replaced by an analysed copy, whose inputs have the facts that the node's inputs
// prove. Constants that it captures become its own, so that they fold and pack as any weight does.
#pragma once

#include <cstddef>

#include "graph/graph.h"

namespace redshank::passes {

class Analysis;

bool is_control_flow(const Node& node);

/// The name of the branch that an If takes, or null unless its condition is one constant.
const char* known_branch(const Edge& condition);

/// Throws if a node has a graph that its operator does not take.
void check_bodies(const Node& node);

/// Throws unless a body of `node` has `count` inputs before its captures.
void check_body_inputs(const Graph& body, const Node& node, std::size_t count);

/// Gives the node's outputs their facts. An If whose condition is constant may be removed.
void analyze_control_flow(Analysis& analysis, Node& node);

}  // namespace redshank::passes
