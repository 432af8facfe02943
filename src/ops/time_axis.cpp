#include "ops/time_axis.h"

#include <algorithm>
#include <cstring>

#include "compute/copy.h"
#include "compute/lines.h"

namespace redshank::ops {
namespace {

class ReverseSequence final : public Operator {
 public:
  explicit ReverseSequence(Setup& setup) : element_size_(size_of(setup.type(0))) {
    const auto batch = setup.attributes().get<Index>("batch_axis", 1);
    const auto time = setup.attributes().get<Index>("time_axis", 0);
    if (std::min(batch, time) != 0 || std::max(batch, time) != 1) {
      fail(ErrorCode::InvalidGraph,
           "has batch_axis {} and time_axis {}, but one must be 0 and the other 1.", batch, time);
    }
    time_axis_ = time;
    setup.type(1, ElementType::Int64);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 2, kAnyRank);
    in.require_shape(1, {in.shape(0)[1 - time_axis_]});
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    binding.dense_input(0);
    binding.dense_input(1);
    const Extents& shape = binding.dense_output(0).shape;
    const Index step_size = checked_product(shape.slice(2));

    return [this, rows = shape[0], columns = shape[1], step_size](const Call& call) {
      const Index steps = time_axis_ == 0 ? rows : columns;
      const Index time_stride = time_axis_ == 0 ? columns : 1;
      const Index bytes = step_size * static_cast<Index>(element_size_);

      const Index grain = compute::grain_of(step_size);
      call.crew.for_ranges(rows * columns, grain, [&](Index first, Index last, int) {
        for (Index to = first; to < last; ++to) {
          const Index place[] = {to / columns, to % columns};
          const Index time = place[time_axis_];
          const Index length = call.input<Index>(1)[place[1 - time_axis_]];
          if (length < 0 || length > steps) {
            fail(ErrorCode::InvalidArgument, "has a length of {} for a sequence of {} steps.",
                 length, steps);
          }
          const Index from = time < length ? to + (length - 1 - 2 * time) * time_stride : to;
          std::memcpy(call.output<std::byte>(0) + to * bytes,
                      call.input<std::byte>(0) + from * bytes, bytes);
        }
      });
    };
  }

 private:
  std::size_t element_size_;
  std::size_t time_axis_ = 0;
};

class TensorScatter final : public Operator {
 public:
  explicit TensorScatter(Setup& setup)
      : element_size_(size_of(setup.common_type(0, 2))),
        axis_(setup.attributes().get<Index>("axis", -2)),
        circular_(setup.choice("mode", {"linear", "circular"}) == 1) {
    setup.check_types({2}, ElementType::Int64);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    const Shape& cache = in.shape(0);
    const std::size_t axis = resolve_axis(axis_, cache.size());
    if (axis == 0) fail(ErrorCode::InvalidArgument, "cannot write along the batch axis.");

    in.require_rank(1, cache.size());
    Shape update = cache;
    update[axis] = min(cache[axis], in.shape(1)[axis]);
    in.require_shape(1, update);
    in.require_shape(2, {cache[0]});
    in.output(0, cache);
  }

  Step bind(Binding& binding) const override {
    const Layout& cache = binding.dense_output(0);
    binding.allow_in_place(0);
    const compute::Copy copy(cache.shape, binding.input(0).strides, cache.strides, element_size_);
    if (binding.has_input(2)) binding.dense_input(2);

    const std::size_t axis = resolve_axis(axis_, cache.rank());
    const Sizes sizes{.batch = cache.shape[0],
                      .heads = checked_product(cache.shape.slice(1, axis)),
                      .capacity = cache.shape[axis],
                      .steps = binding.dense_input(1).shape[axis],
                      .step_size = checked_product(cache.shape.slice(axis + 1))};
    return [this, copy, sizes](const Call& call) {
      if (call.outputs[0] != call.inputs[0]) copy(call.inputs[0], call.outputs[0], call.crew);
      if (sizes.steps > 0) write(sizes, call);
    };
  }

 private:
  /// The cache is (batch, heads, capacity, step_size), and the update has `steps` for `capacity`.
  struct Sizes {
    Index batch, heads, capacity, steps, step_size;
  };

  [[nodiscard]] Index first_step(const Sizes& sizes, Index index) const {
    if (circular_) return (index % sizes.capacity + sizes.capacity) % sizes.capacity;
    if (index < 0 || index > sizes.capacity - sizes.steps) {
      fail(ErrorCode::InvalidArgument,
           "cannot write {} steps at index {} of a cache that holds {}.", sizes.steps, index,
           sizes.capacity);
    }
    return index;
  }

  void write(const Sizes& sizes, const Call& call) const {
    const auto* const indices = call.input<Index>(2);
    const Index bytes = sizes.step_size * static_cast<Index>(element_size_);

    const Index grain = compute::grain_of(sizes.steps * sizes.step_size);
    call.crew.for_ranges(sizes.batch * sizes.heads, grain, [&](Index first, Index last, int) {
      for (Index head = first; head < last; ++head) {
        const std::byte* const from = call.input<std::byte>(1) + head * sizes.steps * bytes;
        std::byte* const to = call.output<std::byte>(0) + head * sizes.capacity * bytes;
        const Index start = first_step(sizes, indices != nullptr ? indices[head / sizes.heads] : 0);
        const Index before_end = std::min(sizes.steps, sizes.capacity - start);
        std::memcpy(to + start * bytes, from, before_end * bytes);
        std::memcpy(to, from + before_end * bytes, (sizes.steps - before_end) * bytes);
      }
    });
  }

  std::size_t element_size_;
  Index axis_;
  bool circular_;
};

}  // namespace

std::unique_ptr<Operator> make_reverse_sequence(Setup& setup) {
  return make<ReverseSequence>(setup);
}

std::unique_ptr<Operator> make_tensor_scatter(Setup& setup) { return make<TensorScatter>(setup); }

}  // namespace redshank::ops
