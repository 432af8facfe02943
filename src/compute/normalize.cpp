#include "compute/normalize.h"

#include <array>
#include <cmath>
#include <numeric>

#include "base/buffer.h"
#include "base/cpu.h"
#include "base/element_types.h"
#include "base/made_once.h"

namespace redshank::compute {
namespace {

using kernels::BinaryKind;

struct Statistics {
  double mean;
  double factor;
};

template <typename T>
Statistics statistics_of(const NormalizeRows& form, const T* row) {
  const auto size = static_cast<double>(form.columns);
  const double mean = form.centre ? std::accumulate(row, row + form.columns, 0.0) / size : 0;

  double squares = 0;
  for (Index c = 0; c < form.columns; ++c) squares += (row[c] - mean) * (row[c] - mean);
  return {mean, 1 / std::sqrt(squares / size + form.epsilon)};
}

void normalize_row(const NormalizeRows& form, const double* in, const double* scale,
                   const double* bias, double* out) {
  const auto [mean, factor] = statistics_of(form, in);
  for (Index c = 0; c < form.columns; ++c) {
    out[c] = (in[c] - mean) * factor * (scale != nullptr ? scale[c] : 1) +
             (bias != nullptr ? bias[c] : 0);
  }
}

const Formula& rescaling() {
  return made_once([] {
    return Formula{
        .inputs = 4,
        .instructions = {
            {BinaryKind::Subtract, 0, 1}, {BinaryKind::Multiply, 4, 2}, {BinaryKind::Add, 5, 3}}};
  });
}

Lines lines_of_channels(const Layout& images) {
  const Extents& shape = images.shape;
  if (images.is_dense()) return Lines::dense(shape[0] * shape[1], shape[2], 1);
  return {shape[0], shape[2], shape[1], images.strides[0], images.strides[2]};
}

Rescale::Strides strides_for_channels(const Layout& in, const Layout& out) {
  const Extents per_channel{in.shape[1], 1, 0};
  return {out.strides, in.strides, per_channel, per_channel, per_channel};
}

/// Replaces each run of `size` values by its mean.
template <typename T>
void average_runs(T* values, Index count, Index size) {
  if (size == 1) return;
  for (T* run = values; run < values + count; run += size) {
    std::fill_n(run, size, static_cast<T>(std::accumulate(run, run + size, 0.0) / size));
  }
}

}  // namespace

void NormalizeRows::operator()(const void* in, const void* scale, const void* bias, void* out,
                               Crew& crew) const {
  constexpr Index kPasses = 3;
  crew.for_ranges(rows, grain_of(columns * kPasses), [&](Index first, Index last, int) {
    if (type == ElementType::Float32) {
      active_kernels().normalize(
          {.in = {static_cast<const float*>(in) + first * input_stride, input_stride},
           .out = {static_cast<float*>(out) + first * output_stride, output_stride},
           .rows = last - first,
           .columns = columns,
           .scale = static_cast<const float*>(scale),
           .bias = static_cast<const float*>(bias),
           .epsilon = epsilon,
           .centre = centre});
      return;
    }
    for (Index r = first; r < last; ++r) {
      normalize_row(*this, static_cast<const double*>(in) + r * input_stride,
                    static_cast<const double*>(scale), static_cast<const double*>(bias),
                    static_cast<double*>(out) + r * output_stride);
    }
  });
}

void NormalizeRows::statistics(const void* in, float* means, float* factors, Crew& crew) const {
  if (means == nullptr && factors == nullptr) return;
  crew.for_ranges(rows, grain_of(columns), [&](Index first, Index last, int) {
    for (Index r = first; r < last; ++r) {
      const Statistics row = visit_type<kFloats>(type, [&]<typename T>(std::type_identity<T>) {
        return statistics_of(*this, static_cast<const T*>(in) + r * input_stride);
      });
      if (means != nullptr) means[r] = static_cast<float>(row.mean);
      if (factors != nullptr) factors[r] = static_cast<float>(row.factor);
    }
  });
}

Rescale::Rescale(ElementType type, const Extents& shape, Strides strides, int threads) {
  const std::array operands{std::move(strides.out), std::move(strides.in),
                            std::move(strides.centre), std::move(strides.factor),
                            std::move(strides.shift)};
  if (type == ElementType::Float32) {
    floats_.emplace(rescaling(), shape, operands, threads);
  } else {
    doubles_.emplace(shape, operands);
  }
}

Index Rescale::scratch_bytes() const { return floats_ ? floats_->scratch_bytes() : 0; }

void Rescale::operator()(const void* in, const void* centre, const void* factor, const void* shift,
                         void* out, void* scratch, Crew& crew) const {
  const std::array inputs{const_cast<void*>(in), const_cast<void*>(centre),
                          const_cast<void*>(factor), const_cast<void*>(shift)};
  if (floats_) (*floats_)(inputs, static_cast<float*>(out), scratch, crew);
  if (!doubles_) return;

  const StridedLoop& loop = *doubles_;
  loop.run(crew, [&](const StridedLoop::Block& block, int) {
    for (Index r = 0; r < block.rows; ++r) {
      for (Index c = 0; c < block.columns; ++c) {
        const auto place = [&](std::size_t operand) {
          return block.offsets[operand] + r * loop.row_stride(operand) +
                 c * loop.column_stride(operand);
        };
        const auto input = [&](std::size_t i) {
          return static_cast<const double*>(inputs[i])[place(i + 1)];
        };
        static_cast<double*>(out)[place(0)] = (input(0) - input(1)) * input(2) + input(3);
      }
    }
  });
}

void normalizing_factors(ElementType type, Index count, const void* scales, const void* variances,
                         float epsilon, void* factors) {
  visit_type<kFloats>(type, [&]<typename T>(std::type_identity<T>) {
    for (Index i = 0; i < count; ++i) {
      static_cast<T*>(factors)[i] = static_cast<const T*>(scales)[i] /
                                    std::sqrt(static_cast<const T*>(variances)[i] + epsilon);
    }
  });
}

NormalizeGroups::NormalizeGroups(Form form, const Layout& in, const Layout& out, int threads)
    : form_(form),
      channels_(in.shape[1]),
      lines_(lines_of_channels(in)),
      rescale_(form.type, in.shape, strides_for_channels(in, out), threads) {}

// Scratch holds a mean, a factor and a shift for each line, and then the room that each pass needs.
Index NormalizeGroups::scratch_bytes() const {
  const Index coefficients =
      checked_multiply(round_up(lines_.count(), kCacheLine), 3 * size_of(form_.type));
  const Reduce reduce(ReduceKind::Mean, form_.type, lines_);
  return checked_add(coefficients, std::max(reduce.scratch_bytes(), rescale_.scratch_bytes()));
}

template <typename T>
void NormalizeGroups::run(const T* in, const T* scale, const T* bias, T* out, T* scratch,
                          Crew& crew) const {
  const Index count = lines_.count();
  const Index group_size = channels_ / form_.groups;
  const Index spacing = round_up(count, kCacheLine);
  T* const means = scratch;
  T* const factors = means + spacing;
  T* const shifts = factors + spacing;
  T* const rest = shifts + spacing;

  Reduce(ReduceKind::Mean, form_.type, lines_)(in, means, rest, crew);
  average_runs(means, count, group_size);
  Reduce(ReduceKind::Variance, form_.type, lines_)(in, factors, rest, crew, means);
  average_runs(factors, count, group_size);

  const Index sharers = form_.shared_parameters ? group_size : 1;
  for (Index line = 0; line < count; ++line) {
    const Index parameter = line % channels_ / sharers;
    factors[line] = scale[parameter] / std::sqrt(factors[line] + form_.epsilon);
    shifts[line] = bias[parameter];
  }
  rescale_(in, means, factors, shifts, out, rest, crew);
}

void NormalizeGroups::operator()(const void* in, const void* scale, const void* bias, void* out,
                                 void* scratch, Crew& crew) const {
  visit_type<kFloats>(form_.type, [&]<typename T>(std::type_identity<T>) {
    run(static_cast<const T*>(in), static_cast<const T*>(scale), static_cast<const T*>(bias),
        static_cast<T*>(out), static_cast<T*>(scratch), crew);
  });
}

}  // namespace redshank::compute
