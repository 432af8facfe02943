#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace redshank::formats {

/// If `bytes` are one of the things that get mistaken for a model, the rest of a sentence that says
/// so: "is a web page, not...". Ask only once parsing has failed, as a real model can begin alike.
std::optional<std::string> describe_lookalike(std::string_view bytes);

}  // namespace redshank::formats
