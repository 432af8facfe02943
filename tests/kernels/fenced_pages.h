// Memory from the system, with a page that faults on each side.
#pragma once

#include <cstddef>
#include <span>

namespace redshank::kernels {

/// Whole pages, enough for `bytes`. Throws std::bad_alloc.
std::span<std::byte> map_fenced_pages(std::size_t bytes);
void unmap_fenced_pages(std::span<std::byte> pages);

}  // namespace redshank::kernels
