#include "graph/attributes.h"

#include <array>

namespace redshank {

void Attributes::fail_wrong_type(std::string_view name, const Attribute& found,
                                 const Attribute& wanted) {
  static constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kKinds{
      "an integer",
      "a float",
      "a string",
      "a tensor",
      "a list of integers",
      "a list of floats",
      "a list of strings",
      "a list of dimensions",
      "a graph",
      "a type"};
  fail(ErrorCode::InvalidGraph, "has {} for the attribute '{}', which must be {}.",
       kKinds[found.index()], name, kKinds[wanted.index()]);
}

}  // namespace redshank
