#include "kernels/fixture.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "base/cpu.h"
#include "base/text.h"
#include "kernels/fenced_pages.h"

namespace redshank::kernels {
namespace {

constexpr int kCanary = 0xff;  // a NaN in every floating-point type, at every alignment

bool is_untouched(const std::byte* first, const std::byte* last) {
  return first == last ||
         (*first == std::byte{kCanary} && std::memcmp(first, first + 1, last - first - 1) == 0);
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

std::vector<Setting> settings() {
  std::vector<Setting> all;
  for (const Table* table : supported_kernels()) {
    all.insert(all.end(), {{table, Guard::Before}, {table, Guard::After}});
  }
  return all;
}

std::string name_of(const testing::TestParamInfo<Setting>& info) {
  return info.param.table->name +
         std::string(info.param.guard == Guard::Before ? "_guard_before" : "_guard_after");
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::ValuesIn(settings()), name_of);

GuardedRows::GuardedRows(Guard guard, Index rows, Index row_bytes, Index stride_bytes)
    : rows_(rows), row_bytes_(row_bytes), stride_bytes_(stride_bytes) {
  const Index used = rows > 0 ? (rows - 1) * stride_bytes + row_bytes : 0;
  pages_ = map_fenced_pages(used + 1);
  std::memset(pages_.data(), kCanary, pages_.size());
  data_ = pages_.data() + (guard == Guard::Before ? 0 : pages_.size() - used);
}

GuardedRows::~GuardedRows() {
  const std::byte* gap = pages_.data();
  bool untouched = true;
  for (Index r = 0; r < rows_; ++r) {
    untouched &= is_untouched(gap, data_ + r * stride_bytes_);
    gap = data_ + r * stride_bytes_ + row_bytes_;
  }
  EXPECT_TRUE(untouched && is_untouched(gap, pages_.data() + pages_.size()))
      << "Something was written outside " << rows_ << " rows of " << row_bytes_ << " bytes.";
  unmap_fenced_pages(pages_);
}

Matrix::Matrix(Guard guard, Index row_count, Index column_count, Index gap,
               const Elements& elements)
    : rows(row_count),
      columns(column_count),
      stride(columns + gap),
      memory_(guard, rows, columns * 4, stride * 4) {
  if (!elements) return;
  for (Index r = 0; r < rows; ++r) {
    for (Index c = 0; c < columns; ++c) (*this)(r, c) = elements(r, c);
  }
}

bool Expected::admits(double actual) const {
  const auto rounded = static_cast<float>(value);
  if (std::isnan(value)) return std::isnan(actual);
  return actual == rounded || (std::isfinite(rounded) && std::abs(actual - value) <= tolerance);
}

void ExpectedSum::add(double term) {
  sum_ += term;
  size_ += std::abs(term);
  ++terms_;
}

Expected ExpectedSum::result() const {
  return {sum_, static_cast<double>(terms_ + 1) * kRounding * size_};
}

testing::AssertionResult matches(const Matrix& actual,
                                 const std::function<Expected(Index, Index)>& expected) {
  for (Index r = 0; r < actual.rows; ++r) {
    for (Index c = 0; c < actual.columns; ++c) {
      if (const Expected wanted = expected(r, c); !wanted.admits(actual(r, c))) {
        return testing::AssertionFailure()
               << text("({},{}) of {}x{} is {}, not within {} of {}", r, c, actual.rows,
                       actual.columns, actual(r, c), wanted.tolerance, wanted.value);
      }
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_bits(const Matrix& a, const Matrix& b) {
  for (Index r = 0; r < a.rows; ++r) {
    if (std::memcmp(&a(r, 0), &b(r, 0), a.columns * sizeof(float)) != 0) {
      return testing::AssertionFailure() << text("row {} of {}x{} differs", r, a.rows, a.columns);
    }
  }
  return testing::AssertionSuccess();
}

Expected expected_unary(Unary function, double x) {
  const double alpha = function.alpha;
  const double beta = function.beta;

  // Errors count roundings: relative to the value, or for a function that passes a share of x
  // between 0 and 1, relative to x.
  constexpr double kLeast = std::numeric_limits<float>::denorm_min();
  const auto relative = [](double value, double roundings) {
    return Expected{value, roundings * (kRounding * std::abs(value) + kLeast)};
  };
  const auto gated = [&](double share, double roundings) {
    return Expected{x * share, roundings * (kRounding * std::abs(x) + kLeast)};
  };
  const double ramp = std::clamp(alpha * x + beta, 0.0, 1.0);

  using enum UnaryKind;
  switch (function.kind) {
    case Identity: break;
    case Abs: return {std::abs(x)};
    case Clamp: return {std::min(std::max(x, alpha), beta)};
    case Cube: return relative(x * x * x, 2);
    case Elu: return relative(x < 0 ? alpha * std::expm1(x) : x, 4);
    case Erf: return relative(std::erf(x), 6);
    case Exp: return relative(std::exp(x), 3);
    case Gelu: return gated(std::erfc(-x / std::numbers::sqrt2) / 2, 4);
    case GeluTanh:
      return gated(sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x)), 4);
    case HardSigmoid: return {ramp, 2 * kRounding};
    case HardSwish: return gated(ramp, 3);
    case LeakyRelu: return {x < 0 ? alpha * x : x};
    case Log: return relative(std::log(x), 6);
    case Mish: return relative(x * std::tanh(softplus(x)), 10 + (x < -80 ? -x : 0));
    case Negate: return {-x};
    case Reciprocal: return {1 / x};
    case Sigmoid: return {sigmoid(x), 3 * kRounding};
    case Softplus: return relative(softplus(x), 8);
    case Sqrt: return {std::sqrt(x)};
    case Square: return {x * x};
    case Swish: return gated(sigmoid(alpha * x), 4);
    case Tanh: return relative(std::tanh(x), 6);
  }
  return {x};
}

Expected expected_epilogue(const Epilogue& epilogue, ExpectedSum sum, Index row, Index column) {
  const Rows<const float> rows = epilogue.residual;
  const double residual = rows.data != nullptr ? rows.data[row * rows.stride + column] : 0;

  if (epilogue.bias != nullptr) sum.add(epilogue.bias[column]);
  if (!epilogue.residual_last) sum.add(residual);

  constexpr double kSteepestSlope = 1.2;  // of the activations in epilogues()
  Expected result = expected_unary(epilogue.activation, sum.result().value);
  if (epilogue.residual_last) result.value += residual;
  result.tolerance += kSteepestSlope * sum.result().tolerance + kRounding * std::abs(result.value);
  return result;
}

Matrix Kernels::blank(Index rows, Index columns, Index gap) {
  return {guard(), rows, columns, gap, {}};
}

Matrix Kernels::filled(Index rows, Index columns, const Matrix::Elements& elements, Index gap) {
  return {guard(), rows, columns, gap, elements};
}

Matrix Kernels::copy_of(const Matrix& matrix) {
  return filled(matrix.rows, matrix.columns, [&](Index r, Index c) { return matrix(r, c); });
}

Matrix Kernels::row_of(std::initializer_list<float> values) {
  return filled(1, std::ssize(values), [&](Index, Index c) { return values.begin()[c]; });
}

Matrix Kernels::random(Index rows, Index columns, float low, float high, Index gap) {
  const auto draw = [&](Index, Index) {
    return low + (high - low) * static_cast<float>(generator_()) * 0x1p-32F;
  };
  return filled(rows, columns, draw, gap);
}

std::vector<Epilogue> Kernels::epilogues(const Matrix& bias, const Matrix& residual) {
  const Unary clamp{UnaryKind::Clamp, -0.25F, 0.5F};
  return {{},
          {.bias = bias.data(), .activation = clamp},
          {.residual = residual.in(), .activation = clamp},
          {.residual = residual.in(), .residual_last = true, .activation = clamp},
          {.bias = bias.data(), .residual = residual.in(), .activation = {UnaryKind::Gelu}},
          {.bias = bias.data(),
           .residual = residual.in(),
           .residual_last = true,
           .activation = {UnaryKind::Swish, 1}}};
}

}  // namespace redshank::kernels
