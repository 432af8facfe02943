// The loop behind every gather and scatter.
//
// It pairs each element of a plain tensor (a gather's output, or a scatter's updates) with one of
// the data. Some of the data's axes follow the loop, and the others are chosen by a tuple of
// indices.
#pragma once

#include <cstdint>
#include <span>

#include "compute/strided_loop.h"
#include "redshank/element_type.h"

namespace redshank::compute {

[[noreturn]] void fail_out_of_range(Index index, Index extent);

/// The place in an axis that an index names. It may count from the end. Throws if it is out of
/// range.
inline Index resolve_index(Index index, Index extent) {
  const Index place = index < 0 ? index + extent : index;
  if (static_cast<std::uint64_t>(place) >= static_cast<std::uint64_t>(extent))
    fail_out_of_range(index, extent);
  return place;
}

/// How the data and the indices move with each axis of the plain tensor.
struct Addressing {
  Extents data_strides{};
  Extents index_strides{};

  /// The axes of the data that a tuple chooses, and the distance between its members.
  Layout chosen{};
  Index member_stride = 0;

  /// Each index chooses a whole slice of the data, across `axis`.
  static Addressing of_slices(const Layout& data, std::size_t axis, const Layout& indices);

  void add_axis(Index data_stride, Index index_stride) {
    data_strides.push_back(data_stride);
    index_strides.push_back(index_stride);
  }

  void choose(const Layout& data, std::size_t axis) {
    chosen.shape.push_back(data.shape[axis]);
    chosen.strides.push_back(data.strides[axis]);
  }
};

class IndexedLoop {
 public:
  /// Runs of elements, each of which shares a tuple. Element i of run r is at
  /// plain + r * plain_stride + i * plain_step in the plain tensor, and at data[r] + i * data_step
  /// in the data.
  struct Runs {
    std::span<const Index> data;
    Index plain;
    Index plain_stride;
    Index length = 1;
    Index plain_step = 0;
    Index data_step = 0;
  };

  /// `index_type` is int32 or int64.
  IndexedLoop(const Layout& plain, const Addressing& addressing, ElementType index_type);

  /// Calls body(runs) until all are done. A crew of one meets them in the plain tensor's memory
  /// order.
  template <typename Body>
  void run(const void* indices, Crew& crew, const Body& body) const {
    run(indices, crew, &body,
        [](const void* erased, const Runs& runs) { (*static_cast<const Body*>(erased))(runs); });
  }

  /// Copies each chosen element of the data to its place in the plain tensor.
  void gather(std::size_t element_size, const void* data, const void* indices, void* plain,
              Crew& crew) const;

 private:
  using Visitor = void (*)(const void* body, const Runs& runs);

  /// A place in each of the three tensors, or a step between places.
  struct Offsets {
    Index plain;
    Index data;
    Index tuple;
  };

  void run(const void* indices, Crew& crew, const void* body, Visitor visit) const;

  /// Whether contiguous indices choose, from a contiguous row, the elements of another.
  [[nodiscard]] bool picks_within_rows() const;

  template <typename Integer>
  void locate(const Integer* indices, Offsets first, Offsets step, std::span<Index> places) const;

  StridedLoop loop_;
  Layout chosen_;
  Index member_stride_;
  bool wide_;
};

}  // namespace redshank::compute
