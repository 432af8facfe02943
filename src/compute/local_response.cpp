#include "compute/local_response.h"

#include <cmath>

#include "base/buffer.h"
#include "base/element_types.h"
#include "compute/exponentials.h"

namespace redshank::compute {
namespace {

constexpr Index kWidestBundle = 32;

/// Room for the squares and the factors of one bundle.
Index seat_bytes(ElementType type, const Lines& lines) {
  const Index elements = checked_multiply(lines.length, std::min(lines.inner, kWidestBundle));
  return round_up(checked_multiply(elements, 2 * size_of(type)), kCacheLine);
}

/// Writes the sum of each window. A line's neighbours lie `width` apart, so that each place in the
/// window adds one long run.
template <typename T>
void sum_windows(const T* squares, Index length, Index width, Index size, T* sums) {
  const Index count = length * width;
  std::copy_n(squares, count, sums);
  for (Index distance = 1; distance <= std::min(size / 2, length - 1); ++distance) {
    const Index shift = distance * width;
    for (Index i = shift; i < count; ++i) sums[i - shift] += squares[i];
    if (distance > (size - 1) / 2) break;
    for (Index i = shift; i < count; ++i) sums[i] += squares[i - shift];
  }
}

template <typename T>
void normalize_bundle(const LocalResponse& form, const Lines& lines, const T* in, Index width,
                      T* out, T* room) {
  const Index count = lines.length * width;
  T* const squares = room;
  const std::span<T> factors(room + count, count);
  const Index runs = lines.are_rows() ? 1 : lines.length;
  const Index run = count / runs;

  for (Index r = 0; r < runs; ++r) {
    const T* const x = in + r * lines.stride;
    for (Index i = 0; i < run; ++i) squares[r * run + i] = x[i] * x[i];
  }
  sum_windows(squares, lines.length, width, form.size, factors.data());

  const T bias = form.bias;
  const T scale = form.alpha / static_cast<T>(form.size);
  const T exponent = -form.beta;
  for (T& sum : factors) sum = bias + scale * sum;
  if (bias > 0 && scale >= 0) {
    take_power(factors, exponent);
  } else {
    for (T& base : factors) base = std::pow(base, exponent);
  }

  for (Index r = 0; r < runs; ++r) {
    const T* const x = in + r * lines.stride;
    T* const y = out + r * lines.inner;
    for (Index i = 0; i < run; ++i) y[i] = x[i] * factors[r * run + i];
  }
}

}  // namespace

Index LocalResponse::scratch_bytes(const Lines& lines, int threads) const {
  return checked_multiply(seat_bytes(type, lines), threads);
}

void LocalResponse::operator()(const Lines& lines, const void* in, void* out, void* scratch,
                               Crew& crew) const {
  const Index bundles = ceil_div(lines.inner, kWidestBundle);
  const Index grain = grain_of(lines.length * std::min(lines.inner, kWidestBundle) * kCostOfExp);

  crew.for_ranges(lines.outer * bundles, grain, [&](Index first, Index last, int seat) {
    void* const room = static_cast<std::byte*>(scratch) + seat * seat_bytes(type, lines);
    visit_type<kFloats>(type, [&]<typename T>(std::type_identity<T>) {
      for (Index task = first; task < last; ++task) {
        const Index o = task / bundles;
        const Index i = task % bundles * kWidestBundle;
        normalize_bundle(*this, lines, static_cast<const T*>(in) + o * lines.outer_stride + i,
                         std::min(kWidestBundle, lines.inner - i),
                         static_cast<T*>(out) + o * lines.length * lines.inner + i,
                         static_cast<T*>(room));
      }
    });
  });
}

}  // namespace redshank::compute
