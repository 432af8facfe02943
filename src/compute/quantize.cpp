#include "compute/quantize.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "base/cpu.h"
#include "base/element_types.h"
#include "compute/convert.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

// What lies between two steps is made in batches, which stay in L1.
constexpr Index kBatch = 1024;
constexpr Index kGrain = 16384;

/// Calls task(first, count) on batches that cover [0, elements).
template <typename Task>
void for_batches(Index elements, Crew& crew, const Task& task) {
  crew.for_ranges(elements, kGrain, [&](Index first, Index last, int /*seat*/) {
    for (; first < last; first += kBatch) task(first, std::min(kBatch, last - first));
  });
}

/// Rounds values to a narrow type and back. Any other type leaves them alone.
template <typename Real>
void round_to(ElementType type, Real* values, Index count) {
  if (!kNarrowFloats.contains(type)) return;
  std::uint16_t narrow[kBatch];
  for (Index first = 0; first < count; first += kBatch) {
    const Index length = std::min(kBatch, count - first);
    convert(element_type_of<Real>(), values + first, type, narrow, length);
    convert(type, narrow, element_type_of<Real>(), values + first, length);
  }
}

/// Neighbouring elements whose parameters are the same, or else are neighbours too.
struct Run {
  Index length;
  Index parameter;
  bool is_uniform;
};

Run run_from(Index element, const Granularity& granularity) {
  const auto [outer, extent, inner, block] = granularity;
  const Index row = element / inner;
  const Index i = element % inner;
  const Index e = row % extent;
  if (block == 0) return inner == 1 ? Run{extent - e, e, false} : Run{inner - i, e, true};

  const Index parameter = (row / extent * ceil_div(extent, block) + e / block) * inner + i;
  return inner == 1 ? Run{std::min(block - e % block, extent - e), parameter, true}
                    : Run{inner - i, parameter, false};
}

/// The scales and zero points, converted to Real in scratch memory.
template <typename Real>
class Parameters {
 public:
  Parameters(const Quantization& plan, const Quantization::Operands& operands)
      : granularity_(plan.granularity),
        scales_(static_cast<Real*>(operands.scratch)),
        zero_points_(scales_ + granularity_.parameters()) {
    const Index count = granularity_.parameters();
    convert(plan.scale_type, operands.scales, element_type_of<Real>(), scales_, count);
    round_to(plan.precision, scales_, count);
    if (operands.zero_points != nullptr) {
      convert(plan.code_type, operands.zero_points, element_type_of<Real>(), zero_points_, count);
    } else {
      std::fill_n(zero_points_, count, 0);
    }
  }

  /// out[i] = function(in[i], scale, zero point), for a batch that starts at element `first`.
  template <typename In, typename Out, typename Function>
  void map(const In* in, Out* out, Index first, Index count, Function function) const {
    for (Index done = 0; done < count;) {
      const Run run = run_from(first + done, granularity_);
      const Index length = std::min(run.length, count - done);
      const In* const from = in + done;
      Out* const to = out + done;
      const Real* const scales = scales_ + run.parameter;
      const Real* const zero_points = zero_points_ + run.parameter;

      if (run.is_uniform) {
        const Real scale = *scales;
        const Real zero_point = *zero_points;
        for (Index i = 0; i < length; ++i) to[i] = function(from[i], scale, zero_point);
      } else {
        for (Index i = 0; i < length; ++i) to[i] = function(from[i], scales[i], zero_points[i]);
      }
      done += length;
    }
  }

  /// Runs a kernel between floats and bytes over the whole tensor.
  template <typename In, typename Out>
  void recode(void (*kernel)(const kernels::Recode<In, Out>&), const void* in, void* out,
              bool is_signed, Crew& crew) const {
    crew.for_ranges(granularity_.elements(), kGrain, [&](Index first, Index last, int /*seat*/) {
      while (first < last) {
        const Run run = run_from(first, granularity_);
        const Real* const scales = scales_ + run.parameter;
        const Real* const zero_points = zero_points_ + run.parameter;
        const Index length = std::min(run.length, last - first);
        kernel({static_cast<const In*>(in) + first,
                static_cast<Out*>(out) + first,
                length,
                {*scales, static_cast<std::int32_t>(*zero_points), is_signed},
                run.is_uniform ? nullptr : scales,
                run.is_uniform ? nullptr : zero_points});
        first += length;
      }
    });
  }

 private:
  Granularity granularity_;
  Real* scales_;
  Real* zero_points_;
};

/// Makes the integer code for a quotient.
template <typename Real>
class IntegerCoder {
 public:
  explicit IntegerCoder(ElementType type) {
    constexpr TypeSet kSigned{kSignedIntegers, ElementType::Int4, ElementType::Int2};
    const Real codes = std::ldexp(Real{1}, bits_of(type));
    least_ = kSigned.contains(type) ? -codes / 2 : 0;
    most_ = least_ + codes - 1;
  }

  std::int32_t operator()(Real quotient, Real zero_point) const {
    // A sum with this has no fraction. A quotient that is too large for that saturates anyway.
    constexpr Real kRounder = Real{1.5} / std::numeric_limits<Real>::epsilon();
    const Real code = (quotient + kRounder) - (kRounder - zero_point);
    const Real raised = code > least_ ? code : least_;
    return static_cast<std::int32_t>(raised < most_ ? raised : most_);
  }

 private:
  Real least_;
  Real most_;
};

template <typename Real>
void quantize_in(const Quantization& plan, const Quantization::Operands& operands, Crew& crew) {
  const Parameters<Real> parameters(plan, operands);

  for_batches(plan.granularity.elements(), crew, [&](Index first, Index count) {
    Real values[kBatch];
    convert(plan.real_type, element_at(operands.in, plan.real_type, first), element_type_of<Real>(),
            values, count);
    round_to(plan.precision, values, count);
    parameters.map(values, values, first, count,
                   [](Real x, Real scale, Real /*zero_point*/) { return x / scale; });
    round_to(plan.precision, values, count);

    void* const out = element_at(operands.out, plan.code_type, first);
    if (kTinyFloats.contains(plan.code_type)) {
      // Unlike adding zero, subtracting it keeps the sign of a zero.
      parameters.map(values, values, first, count,
                     [](Real x, Real /*scale*/, Real zero_point) { return x - (0 - zero_point); });
      convert(element_type_of<Real>(), values, plan.code_type, out, count, plan.rounding);
    } else {
      std::int32_t codes[kBatch];
      parameters.map(values, codes, first, count,
                     [coder = IntegerCoder<Real>(plan.code_type)](
                         Real x, Real /*scale*/, Real zero_point) { return coder(x, zero_point); });
      convert(ElementType::Int32, codes, plan.code_type, out, count);
    }
  });
}

}  // namespace

Index Quantization::scratch_bytes() const {
  return 2 * granularity.parameters() * (precision == ElementType::Float64 ? 8 : 4);
}

void Quantization::quantize(const Operands& operands, Crew& crew) const {
  if (precision == ElementType::Float64) {
    quantize_in<double>(*this, operands, crew);
  } else if (real_type == ElementType::Float32 && precision == real_type &&
             kByteCodes.contains(code_type)) {
    Parameters<float>(*this, operands)
        .recode(active_kernels().quantize->quantize_bytes, operands.in, operands.out,
                code_type == ElementType::Int8, crew);
  } else {
    quantize_in<float>(*this, operands, crew);
  }
}

void Quantization::dequantize(const Operands& operands, Crew& crew) const {
  const Parameters<float> parameters(*this, operands);
  if (real_type == ElementType::Float32 && kByteCodes.contains(code_type)) {
    parameters.recode(active_kernels().quantize->dequantize_bytes, operands.in, operands.out,
                      code_type == ElementType::Int8, crew);
    return;
  }

  for_batches(granularity.elements(), crew, [&](Index first, Index count) {
    const void* const in = element_at(operands.in, code_type, first);
    void* const out = element_at(operands.out, real_type, first);
    float spare[kBatch];
    float* const values = real_type == ElementType::Float32 ? static_cast<float*>(out) : spare;

    convert(code_type, in, ElementType::Float32, values, count);
    parameters.map(values, values, first, count, [](float code, float scale, float zero_point) {
      return (code - zero_point) * scale;
    });
    if (values == spare) convert(ElementType::Float32, values, real_type, out, count);
  });
}

kernels::ByteCoding fit_byte_coding(const float* values, Index count, Crew& crew) {
  float least = 0;
  float most = 0;
  std::mutex mutex;
  crew.for_ranges(count, kGrain, [&](Index first, Index last, int /*seat*/) {
    float low = 0;
    float high = 0;
    active_kernels().quantize->find_range({values + first, last - first, &low, &high});

    const std::scoped_lock lock(mutex);
    least = kMin(least, low);
    most = kMax(most, high);
  });

  const float scale = most == least ? 1 : (most - least) / 255;
  return {scale, truncate<std::uint8_t>(std::rint(-least / scale))};
}

void quantize_bytes(const float* values, std::uint8_t* codes, Index count,
                    const kernels::ByteCoding& coding, Crew& crew) {
  crew.for_ranges(count, kGrain, [&](Index first, Index last, int /*seat*/) {
    active_kernels().quantize->quantize_bytes(
        {values + first, codes + first, last - first, coding});
  });
}

std::int32_t encode(float value, const kernels::ByteCoding& coding) {
  const IntegerCoder<float> coder(coding.is_signed ? ElementType::Int8 : ElementType::UInt8);
  return coder(value / coding.scale, static_cast<float>(coding.zero_point));
}

float decode(std::int32_t code, const kernels::ByteCoding& coding) {
  return static_cast<float>(code - coding.zero_point) * coding.scale;
}

}  // namespace redshank::compute
