// The loop behind every gather and scatter.
//
// It pairs each element of a plain tensor (a gather's output, or a scatter's updates) with one of
// the data. Some of the data's axes follow the loop, and the others are chosen by a tuple of
// indices.
#pragma once

#include <array>
#include <cstdint>

#include "compute/strided_loop.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// The place in an axis that an index names. It may count from the end. Throws if it is out of
/// range.
inline Index resolve_index(Index index, Index extent) {
  if (index < -extent || index >= extent) {
    fail(ErrorCode::InvalidArgument,
         "has the index {}, which is out of range for an axis of size {}.", index, extent);
  }
  return index < 0 ? index + extent : index;
}

/// How the data and the indices move with each axis of the plain tensor.
struct Addressing {
  Extents data_strides{};
  Extents index_strides{};

  /// The axes of the data that a tuple chooses, and the distance between its members.
  Layout chosen{};
  Index member_stride = 0;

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
  /// Elements that share a tuple: `count` of each tensor, from an offset and a step apart.
  struct Run {
    Index plain;
    Index plain_step;
    Index data;
    Index data_step;
    Index count;
  };

  /// `index_type` is int32 or int64.
  IndexedLoop(const Layout& plain, const Addressing& addressing, ElementType index_type)
      : loop_(plain.shape,
              std::array{plain.strides, addressing.data_strides, addressing.index_strides}),
        chosen_(addressing.chosen),
        member_stride_(addressing.member_stride),
        wide_(index_type == ElementType::Int64) {}

  /// Calls body(run) for every run. A crew of one meets them in the plain tensor's memory order.
  template <typename Body>
  void run(const void* indices, Crew& crew, const Body& body) const {
    loop_.run(crew, [&](const StridedLoop::Block& block, int) {
      const Index plain_step = loop_.column_stride(0);
      const Index data_step = loop_.column_stride(1);
      const Index index_step = loop_.column_stride(2);

      for (Index r = 0; r < block.rows; ++r) {
        const Index plain = block.offsets[0] + r * loop_.row_stride(0);
        const Index data = block.offsets[1] + r * loop_.row_stride(1);
        const Index tuple = block.offsets[2] + r * loop_.row_stride(2);
        if (index_step == 0) {
          body(Run{plain, plain_step, data + locate(indices, tuple), data_step, block.columns});
          continue;
        }
        for (Index c = 0; c < block.columns; ++c) {
          body(Run{plain + c * plain_step, 0,
                   data + c * data_step + locate(indices, tuple + c * index_step), 0, 1});
        }
      }
    });
  }

 private:
  /// The offset in the data that the tuple at indices[position] chooses.
  [[nodiscard]] Index locate(const void* indices, Index position) const {
    Index offset = 0;
    for (std::size_t axis = 0; axis < chosen_.rank(); ++axis, position += member_stride_) {
      const Index index = wide_ ? static_cast<const std::int64_t*>(indices)[position]
                                : static_cast<const std::int32_t*>(indices)[position];
      offset += resolve_index(index, chosen_.shape[axis]) * chosen_.strides[axis];
    }
    return offset;
  }

  StridedLoop loop_;
  Layout chosen_;
  Index member_stride_;
  bool wide_;
};

}  // namespace redshank::compute
