// Tensors whose elements lie in a file as they do in memory.
#pragma once

#include <span>
#include <string_view>

#include "base/index.h"
#include "formats/source.h"
#include "redshank/value.h"

namespace redshank::formats {

/// A view of less than a page would bring in more of the file than a copy takes.
inline constexpr std::size_t kSmallestView = 4096;

enum class Ownership {
  ViewIfLarge,  // a large tensor that is stored as plain bytes stays where it is, perhaps unaligned
  Copy,
};

/// The start of a message about a stored tensor, whose name may be empty.
std::string label_of(std::string_view name, ElementType type, std::span<const Index> shape);

/// Throws if the tensor called `name` has too many axes.
void check_rank(std::string_view name, std::size_t rank);

/// The number of elements in a stored shape. Throws if no tensor could have it.
Index count_elements(std::string_view name, ElementType type, std::span<const Index> shape);

/// Throws unless `region` has just the bytes for it. Its elements must be whole bytes.
Tensor plain_tensor(std::string_view name, ElementType type, std::span<const Index> shape,
                    const Source::Region& region, Ownership ownership = Ownership::ViewIfLarge);

}  // namespace redshank::formats
