#include "compute/formula.h"

#include "base/cpu.h"

namespace redshank::compute {
namespace {

using kernels::Operand;

// With a few values of this size alive at once, a chain runs in L1.
constexpr Index kChainBlock = 1024;

Index block_size(const Formula& formula) {
  return formula.instructions.size() > 1 ? kChainBlock : 4096;
}

}  // namespace

Pointwise::Pointwise(const Formula& formula, const Extents& shape, std::span<const Extents> strides,
                     int threads)
    : formula_(&formula),
      loop_(shape, strides, {.block_size = block_size(formula), .grain = 8192}),
      threads_(threads) {
  bool gathers = false;
  for (std::size_t i = 1; i <= formula.inputs; ++i) {
    gathers |= loop_.column_stride(i) != 0 && loop_.column_stride(i) != 1;
  }
  if (gathers || formula.instructions.size() > 1) {
    seat_floats_ =
        static_cast<Index>(formula.inputs + formula.instructions.size()) * block_size(formula);
  }
}

Index Pointwise::scratch_bytes() const { return threads_ * seat_floats_ * Index{sizeof(float)}; }

void Pointwise::operator()(std::span<void* const> inputs, float* output, void* scratch,
                           Crew& crew) const {
  loop_.run(crew, [&](const StridedLoop::Block& block, int seat) {
    evaluate(block, inputs, output, static_cast<float*>(scratch) + seat * seat_floats_);
  });
}

void Pointwise::evaluate(const StridedLoop::Block& block, std::span<void* const> inputs,
                         float* output, float* scratch) const {
  const kernels::Table& kernels = active_kernels();
  const Index rows = block.rows;
  const Index columns = block.columns;

  SmallVector<Operand, 16> values;
  const auto next_buffer = [&] { return scratch + std::ssize(values) * block_size(*formula_); };

  for (std::size_t i = 0; i < formula_->inputs; ++i) {
    const float* const data = static_cast<const float*>(inputs[i]) + block.offsets[i + 1];
    const Index step = loop_.column_stride(i + 1);
    const Index stride = loop_.row_stride(i + 1);
    if (step == 0 || step == 1) {
      values.push_back({data, stride, step == 0});
      continue;
    }

    float* const gathered = next_buffer();
    for (Index r = 0; r < rows; ++r) {
      for (Index c = 0; c < columns; ++c) gathered[r * columns + c] = data[r * stride + c * step];
    }
    values.push_back({gathered, columns});
  }

  for (const Formula::Instruction& instruction : formula_->instructions) {
    const kernels::Rows<float> out =
        &instruction == &formula_->instructions.back()
            ? kernels::Rows{output + block.offsets[0], loop_.row_stride(0)}
            : kernels::Rows{next_buffer(), columns};
    Operand a = values[instruction.a];

    if (const auto* unary = std::get_if<kernels::Unary>(&instruction.function)) {
      if (a.uniform) {
        // The maximum with itself spreads it along the rows.
        kernels.zip({kernels::BinaryKind::Max, a, a, out, rows, columns});
        a = {out.data, out.stride};
      }
      kernels.map({*unary, {a.data, a.stride}, out, rows, columns});
    } else {
      kernels.zip({std::get<kernels::BinaryKind>(instruction.function), a, values[instruction.b],
                   out, rows, columns});
    }
    values.push_back({out.data, out.stride});
  }
}

}  // namespace redshank::compute
