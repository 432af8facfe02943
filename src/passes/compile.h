#pragma once

#include <map>
#include <string_view>

#include "base/crew.h"
#include "graph/graph.h"

namespace redshank::passes {

/// How often each pattern has been rewritten, by its name.
using Rewrites = std::map<std::string_view, int>;

enum class Target { Cpu, Gpu };

/// Checks a graph, brings its operators to their internal forms, infers every type and shape and,
/// if `optimize` is set, simplifies and fuses it. The inputs and outputs keep their order.
///
/// If anything is unsupported, throws one error that lists it all.
Rewrites compile(Graph& graph, bool optimize, Crew& crew, Target target = Target::Cpu);

}  // namespace redshank::passes
