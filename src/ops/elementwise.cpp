#include "ops/elementwise.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "compute/convert.h"
#include "ops/tracking.h"

namespace redshank::ops {
namespace {

using compute::StridedLoop;

// A batch of each of four operands of eight bytes fits in L1.
constexpr Index kBatch = 1024;
constexpr Index kBatchBytes = kBatch * kWidestElement;

/// An operand's part of a block as contiguous elements: where it lies, or else copied to `room`.
template <typename T>
const void* contiguous(const StridedLoop& loop, const StridedLoop::Block& block,
                       std::size_t operand, const void* data, void* room) {
  const T* from = static_cast<const T*>(data) + block.offsets[operand];
  const Index step = loop.column_stride(operand);
  const Index row_step = loop.row_stride(operand);
  const Index columns = block.columns;
  if (step == 1 && (block.rows == 1 || row_step == columns)) return from;

  for (Index r = 0; r < block.rows; ++r) {
    const T* const row = from + r * row_step;
    T* const to = static_cast<T*>(room) + r * columns;
    if (step == 0) {
      std::fill_n(to, columns, *row);
    } else if (step == 1) {
      std::copy_n(row, columns, to);
    } else {
      for (Index c = 0; c < columns; ++c) to[c] = row[c * step];
    }
  }
  return room;
}

/// Whether a tensor of `type` is proved to hold `element` unchanged.
bool holds(ElementType type, Dim element) {
  if (type == ElementType::Int64) return true;
  if (type == ElementType::Bool) return element == 0 || element == 1;
  return type == ElementType::Int32 && element.is_number() &&
         std::in_range<std::int32_t>(element.number());
}

}  // namespace

Elementwise::Elementwise(Setup& setup, Function function) : function_(std::move(function)) {
  for (std::size_t i = 0; i < setup.input_count() && setup.uses[i].by_step; ++i) {
    const ElementType type = setup.has_input(i) ? setup.type(i) : ElementType::Undefined;
    operands_.push_back({type, i < function_.read_as.size() ? function_.read_as[i] : type});
  }
  setup.output(0, function_.result);
}

void Elementwise::infer(Inference& in) const {
  const Shape shape = in.broadcast_inputs(0, operands_.size());
  in.output(0, shape);
  if (function_.rule != nullptr && in.tracks_elements()) track_elements(in, shape);
}

void Elementwise::track_elements(Inference& in, const Shape& shape) const {
  constexpr TypeSet kTracked{kIndices, ElementType::Bool};
  const std::optional<Extents> extents = to_numbers(shape);
  if (!kTracked.contains(function_.result) || !extents ||
      checked_product(*extents) > kMostTrackedElements)
    return;

  std::vector<Shape> inputs;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const std::optional<Shape> elements = in.elements(i);
    const std::optional<Extents> own = to_numbers(in.shape(i));
    if (!kTracked.contains(operands_[i].type) || !elements || !own) return;
    inputs.push_back(
        view_elements(*elements, {*extents, Layout::dense(*own).broadcast_strides(*extents)}));
  }

  Shape results;
  for (std::size_t position = 0; position < inputs[0].size(); ++position) {
    Shape arguments;
    for (const Shape& input : inputs) arguments.push_back(input[position]);
    const Dim result = function_.rule(arguments);
    results.push_back(holds(function_.result, result) ? result : Dim::unknown());
  }
  in.output_elements(0, results);
}

Step Elementwise::bind(Binding& binding) const {
  const Extents& shape = binding.output_shape(0);

  // Operand 0 of the loop is the output, which takes the memory order of the largest input.
  std::vector<Extents> strides(1 + operands_.size(), Extents(shape.size(), 0));
  std::size_t largest = 0;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    // An input of one element needs no strides, whatever its rank.
    if (!binding.has_input(i) || binding.input(i).size() == 1) continue;
    strides[1 + i] = binding.input(i).broadcast_strides(shape);
    if (binding.input(i).size() > binding.input(largest).size()) largest = i;

    // A kernel of more inputs may write its output before it has read them all.
    if (operands_.size() <= 2 && operands_[i].type == function_.result) binding.allow_in_place(i);
  }
  strides[0] = binding.dense_output(0, Layout{shape, strides[1 + largest]}.order()).strides;

  binding.scratch(binding.threads() * std::ssize(strides) * kBatchBytes);
  return [this, loop = StridedLoop(shape, strides, {.block_size = kBatch})](const Call& call) {
    run(loop, call);
  };
}

void Elementwise::run(const StridedLoop& loop, const Call& call) const {
  const auto result_size = static_cast<Index>(size_of(function_.result));

  loop.run(call.crew, [&](const StridedLoop::Block& block, int seat) {
    const Index count = block.rows * block.columns;
    std::byte* const spare =
        static_cast<std::byte*>(call.scratch) + seat * (1 + operands_.size()) * kBatchBytes;

    SmallVector<const void*> inputs(operands_.size(), nullptr);
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const auto [type, read_as] = operands_[i];
      if (type == ElementType::Undefined) continue;

      std::byte* const room = spare + (1 + i) * kBatchBytes;
      std::byte* const first_stop = type == read_as ? room : spare;
      inputs[i] = visit_size(size_of(type), [&]<typename T>(std::type_identity<T>) {
        return contiguous<T>(loop, block, 1 + i, call.inputs[i], first_stop);
      });
      if (type != read_as)
        compute::convert(type, std::exchange(inputs[i], room), read_as, room, count);
    }

    // The output is dense in the order of the loop, so its part of a block is contiguous.
    function_.kernel({inputs, call.output<std::byte>(0) + block.offsets[0] * result_size, count});
  });
}

std::unique_ptr<Operator> make_elementwise(Setup& setup, Elementwise::Function function) {
  return std::make_unique<Elementwise>(setup, std::move(function));
}

}  // namespace redshank::ops
