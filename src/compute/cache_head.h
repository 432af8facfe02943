// One head of a decoder's cache, on its way from the past to the present.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "compute/convert.h"
#include "compute/gemm.h"
#include "kernels/decoder.h"

namespace redshank::compute {

/// What a call does to the rows of one member of the batch. They are numbered as in the past, and
/// the new ones follow.
struct CacheChange {
  Index held;     // rows of the past that are in use
  Index added;    // new rows
  Index dropped;  // rows, from the first, that the present goes without
};

/// The keys, or the values. Each array is dense, and the present may be the past, or null.
class CacheHead {
 public:
  struct Memory {
    const std::byte* past;
    const std::byte* added;
    std::byte* present;
    Index present_rows;
  };

  CacheHead(ElementType type, Index depth, Memory memory, CacheChange change)
      : type_(type),
        depth_(depth),
        row_bytes_(depth * static_cast<Index>(redshank::size_of(type))),
        memory_(memory),
        change_(change) {}

  /// Calls kernel(rows, offset) for the part of `span` that is in the past, and for the part that
  /// is new. Where it can, the kernel is asked to copy the first to the present.
  template <typename Kernel>
  void read(Span span, const Kernel& kernel) const {
    const WeightType type = weight_type(type_);
    if (const Span old = in_past(span); old.count > 0) {
      const Index offset = old.first * row_bytes_;
      void* const copy = is_copied_as_read() ? memory_.present + offset : nullptr;
      kernel(kernels::CachedRows{memory_.past + offset, type, old.count, depth_, copy}, 0);
    }

    const Index first = std::max(span.first, change_.held);
    if (const Index count = span.first + span.count - first; count > 0) {
      const std::byte* const rows = memory_.added + (first - change_.held) * row_bytes_;
      kernel(kernels::CachedRows{rows, type, count, depth_}, first - span.first);
    }
  }

  /// Writes the past's rows and the new ones in float32.
  void join(float* to) const {
    convert(type_, memory_.past, ElementType::Float32, to, change_.held * depth_);
    convert(type_, memory_.added, ElementType::Float32, to + change_.held * depth_,
            change_.added * depth_);
  }

  /// Completes the present, once `read_rows` have been through read(). Nothing may read the past
  /// afterwards. Rows beyond the end are left alone in place, and otherwise made zero.
  void write_present(Span read_rows = {}) const {
    if (memory_.present == nullptr) return;
    const Span copied = is_copied_as_read() ? in_past(read_rows) : Span{};
    const Index end = change_.held + change_.added;

    move(memory_.past, 0, 0, copied.first);
    move(memory_.past, 0, copied.first + copied.count, change_.held);
    move(memory_.added, change_.held, change_.held, end);
    if (memory_.present != memory_.past)
      std::fill(place_of(end), memory_.present + memory_.present_rows * row_bytes_, std::byte{});
  }

 private:
  [[nodiscard]] bool is_copied_as_read() const {
    return memory_.present != nullptr && memory_.present != memory_.past && change_.dropped == 0;
  }

  [[nodiscard]] Span in_past(Span span) const {
    const Index first = std::min(span.first, change_.held);
    return {first, std::min(span.first + span.count, change_.held) - first};
  }

  [[nodiscard]] std::byte* place_of(Index row) const {
    return memory_.present + (row - change_.dropped) * row_bytes_;
  }

  /// Puts rows [first, last) in the present, from an array that starts with row `origin`.
  void move(const std::byte* array, Index origin, Index first, Index last) const {
    first = std::max(first, change_.dropped);
    if (first >= last) return;
    const std::byte* const from = array + (first - origin) * row_bytes_;
    if (from != place_of(first)) std::memmove(place_of(first), from, (last - first) * row_bytes_);
  }

  ElementType type_;
  Index depth_;
  Index row_bytes_;
  Memory memory_;
  CacheChange change_;
};

}  // namespace redshank::compute
