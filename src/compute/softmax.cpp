#include "compute/softmax.h"

#include <cmath>

#include "base/cpu.h"
#include "compute/exponentials.h"

namespace redshank::compute {
namespace {

using kernels::BinaryKind;
using kernels::Reduction;
using kernels::Rows;
using kernels::UnaryKind;

constexpr Index kWidestBundle = 256;

void softmax_rows(bool logarithm, const Lines& lines, const float* in, float* out, Crew& crew) {
  crew.for_ranges(
      lines.outer, grain_of(lines.length * kCostOfExp), [&](Index first, Index last, int) {
        active_kernels().softmax({.in = {in + first * lines.outer_stride, lines.outer_stride},
                                  .out = {out + first * lines.length, lines.length},
                                  .rows = last - first,
                                  .columns = lines.length,
                                  .logarithm = logarithm});
      });
}

/// The softmax down each column of a matrix.
void softmax_columns(bool logarithm, Rows<const float> in, Rows<float> out, Index rows,
                     Index columns) {
  const kernels::Table& table = active_kernels();
  float totals[kWidestBundle];
  const auto total = [&](Reduction reduction, Rows<const float> from) {
    table.reduce_box({reduction, from.data, {1, 1, rows}, {0, 0, from.stride}, totals, columns});
  };
  const auto apply_totals = [&](BinaryKind kind, Rows<const float> from) {
    table.zip({kind, {from.data, from.stride}, {totals}, out, rows, columns});
  };
  const Rows<const float> result{out.data, out.stride};

  total(Reduction::Max, in);
  apply_totals(BinaryKind::Subtract, in);
  if (!logarithm) {
    table.map({{UnaryKind::Exp}, result, out, rows, columns});
    total(Reduction::Sum, result);
    apply_totals(BinaryKind::Divide, result);
    return;
  }

  // The maxima are counted apart, so that a sum of small terms is not lost beside their ones.
  float maxima[kWidestBundle];
  std::fill_n(maxima, columns, 0);
  std::fill_n(totals, columns, 0);
  for (Index r = 0; r < rows; ++r) {
    const float* const shifted = result.data + r * result.stride;
    float exponentials[kWidestBundle];
    table.map({{UnaryKind::Exp}, {shifted}, {exponentials}, 1, columns});
    for (Index c = 0; c < columns; ++c) {
      const auto is_maximum = static_cast<float>(shifted[c] == 0);
      maxima[c] += is_maximum;
      totals[c] += exponentials[c] - is_maximum;
    }
  }
  for (Index c = 0; c < columns; ++c) totals[c] += maxima[c] - 1;
  take_log1p(std::span(totals, columns));
  apply_totals(BinaryKind::Subtract, result);
}

void softmax_line(bool logarithm, const Lines& lines, const double* in, double* out) {
  double largest = -HUGE_VAL;
  for (Index k = 0; k < lines.length; ++k) largest = std::max(largest, in[k * lines.stride]);

  double maxima = 0;
  double rest = 0;
  for (Index k = 0; k < lines.length; ++k) {
    const double gap = in[k * lines.stride] - largest;
    (gap == 0 ? maxima : rest) += std::exp(gap);
  }

  const double sum = maxima + rest;
  const double log_sum = std::log1p(maxima - 1 + rest);
  for (Index k = 0; k < lines.length; ++k) {
    const double shifted = in[k * lines.stride] - largest;
    out[k * lines.inner] = logarithm ? shifted - log_sum : std::exp(shifted) / sum;
  }
}

}  // namespace

void softmax(bool logarithm, ElementType type, const Lines& lines, const void* in, void* out,
             Crew& crew) {
  const Index plane = lines.length * lines.inner;
  if (plane == 0) return;

  if (type == ElementType::Float64) {
    for_each_bundle(lines, 1, crew, [&](Index o, Index i, Index) {
      softmax_line(logarithm, lines, static_cast<const double*>(in) + o * lines.outer_stride + i,
                   static_cast<double*>(out) + o * plane + i);
    });
    return;
  }

  const auto* const from = static_cast<const float*>(in);
  auto* const to = static_cast<float*>(out);
  if (lines.are_rows()) {
    softmax_rows(logarithm, lines, from, to, crew);
    return;
  }

  // A bundle is read five times, so it should fit in L1.
  const Index widest = lines.length <= 16 ? kWidestBundle : kWidestBundle / 4;
  for_each_bundle(lines, widest, crew, [&](Index o, Index i, Index width) {
    softmax_columns(logarithm, {from + o * lines.outer_stride + i, lines.stride},
                    {to + o * plane + i, lines.inner}, lines.length, width);
  });
}

}  // namespace redshank::compute
