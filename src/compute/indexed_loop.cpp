#include "compute/indexed_loop.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "base/element_types.h"

namespace redshank::compute {
namespace {

/// How many tuples are resolved at once. Their elements are then fetched in a loop so short that
/// many cache misses overlap.
constexpr Index kBatch = 256;

template <typename T>
void gather_runs(const IndexedLoop::Runs runs, const T* data, T* plain) {
  T* to = plain + runs.plain;
  if (runs.length == 1) {
    for (const Index place : runs.data) {
      *to = data[place];
      to += runs.plain_stride;
    }
    return;
  }

  const bool contiguous = runs.plain_step == 1 && runs.data_step == 1;
  for (const Index place : runs.data) {
    if (contiguous) {
      std::memcpy(to, data + place, runs.length * sizeof(T));
    } else {
      for (Index i = 0; i < runs.length; ++i)
        to[i * runs.plain_step] = data[place + i * runs.data_step];
    }
    to += runs.plain_stride;
  }
}

template <typename T, typename Integer>
void gather_within_rows(const StridedLoop& loop, Index extent, const T* data,
                        const Integer* indices, T* plain, Crew& crew) {
  loop.run(crew, [&](const StridedLoop::Block& block, int) {
    const Index columns = block.columns;
    const Index size = extent;  // which no store can change
    for (Index r = 0; r < block.rows; ++r) {
      T* const to = plain + block.offsets[0] + r * loop.row_stride(0);
      const T* const from = data + block.offsets[1] + r * loop.row_stride(1);
      const Integer* const places = indices + block.offsets[2] + r * loop.row_stride(2);
#pragma GCC unroll 4
      for (Index c = 0; c < columns; ++c) to[c] = from[resolve_index(places[c], size)];
    }
  });
}

}  // namespace

void fail_out_of_range(Index index, Index extent) {
  fail(ErrorCode::InvalidArgument,
       "has the index {}, which is out of range for an axis of size {}.", index, extent);
}

Addressing Addressing::of_slices(const Layout& data, std::size_t axis, const Layout& indices) {
  Addressing addressing;
  addressing.choose(data, axis);
  for (const Index stride : data.strides.slice(0, axis)) addressing.add_axis(stride, 0);
  for (const Index stride : indices.strides) addressing.add_axis(0, stride);
  for (const Index stride : data.strides.slice(axis + 1)) addressing.add_axis(stride, 0);
  return addressing;
}

IndexedLoop::IndexedLoop(const Layout& plain, const Addressing& addressing, ElementType index_type)
    : loop_(plain.shape,
            std::array{plain.strides, addressing.data_strides, addressing.index_strides}),
      chosen_(addressing.chosen),
      member_stride_(addressing.member_stride),
      wide_(index_type == ElementType::Int64) {}

/// Writes where in the data each of a row of tuples leads.
template <typename Integer>
void IndexedLoop::locate(const Integer* indices, Offsets first, Offsets step,
                         std::span<Index> places) const {
  const Index count = std::ssize(places);
  const auto add_member = [&](std::size_t axis, auto start) {
    const Integer* const members =
        indices + first.tuple + static_cast<Index>(axis) * member_stride_;
    const Index extent = chosen_.shape[axis];
    const Index stride = chosen_.strides[axis];
    for (Index i = 0; i < count; ++i)
      places[i] = start(i) + resolve_index(members[i * step.tuple], extent) * stride;
  };

  const auto origin = [&](Index i) { return first.data + i * step.data; };
  if (chosen_.rank() == 0) {
    for (Index i = 0; i < count; ++i) places[i] = origin(i);
    return;
  }
  add_member(0, origin);
  for (std::size_t axis = 1; axis < chosen_.rank(); ++axis)
    add_member(axis, [&](Index i) { return places[i]; });
}

void IndexedLoop::run(const void* indices, Crew& crew, const void* body, Visitor visit) const {
  const Offsets down{loop_.row_stride(0), loop_.row_stride(1), loop_.row_stride(2)};
  const Offsets across{loop_.column_stride(0), loop_.column_stride(1), loop_.column_stride(2)};
  const auto advance = [](Offsets from, Offsets step, Index count) {
    return Offsets{from.plain + count * step.plain, from.data + count * step.data,
                   from.tuple + count * step.tuple};
  };

  const auto visit_runs = [&](Offsets start, Offsets step, Index count, Index length) {
    Index room[kBatch];
    for (Index done = 0; done < count; done += kBatch) {
      const std::span<Index> places(room, std::min(kBatch, count - done));
      const Offsets first = advance(start, step, done);
      wide_ ? locate(static_cast<const std::int64_t*>(indices), first, step, places)
            : locate(static_cast<const std::int32_t*>(indices), first, step, places);
      visit(body, {places, first.plain, step.plain, length, across.plain, across.data});
    }
  };

  loop_.run(crew, [&](const StridedLoop::Block& block, int) {
    const Offsets corner{block.offsets[0], block.offsets[1], block.offsets[2]};
    if (across.tuple == 0) {
      visit_runs(corner, down, block.rows, block.columns);
      return;
    }
    for (Index r = 0; r < block.rows; ++r)
      visit_runs(advance(corner, down, r), across, block.columns, 1);
  });
}

bool IndexedLoop::picks_within_rows() const {
  return chosen_.rank() == 1 && chosen_.strides[0] == 1 && loop_.column_stride(0) == 1 &&
         loop_.column_stride(1) == 0 && loop_.column_stride(2) == 1;
}

void IndexedLoop::gather(std::size_t element_size, const void* data, const void* indices,
                         void* plain, Crew& crew) const {
  visit_size(element_size, [&]<typename T>(std::type_identity<T>) {
    const T* const from = static_cast<const T*>(data);
    T* const to = static_cast<T*>(plain);
    if (!picks_within_rows()) {
      run(indices, crew, [=](const Runs& runs) { gather_runs(runs, from, to); });
    } else if (wide_) {
      gather_within_rows(loop_, chosen_.shape[0], from, static_cast<const std::int64_t*>(indices),
                         to, crew);
    } else {
      gather_within_rows(loop_, chosen_.shape[0], from, static_cast<const std::int32_t*>(indices),
                         to, crew);
    }
  });
}

}  // namespace redshank::compute
