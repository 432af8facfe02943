// Operators that the host supplies: where they are found, and how the engine runs them.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "ops/operator.h"
#include "redshank/function.h"

namespace redshank::ops {

/// The last of a session's `own` operators that has this name, or else the one that is registered,
/// or else null.
std::shared_ptr<const CustomOperator> find_custom(
    std::span<const std::shared_ptr<const CustomOperator>> own, std::string_view domain,
    std::string_view name);

/// What serves every node whose `custom` is set.
const Definition& custom_definition();

/// The crew of the run whose custom operator this thread is in, or null.
Crew* custom_operator_crew();

}  // namespace redshank::ops
