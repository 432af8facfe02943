#include "compute/convolution.h"

#include "base/cpu.h"
#include "kernels/rounded.h"

namespace redshank::compute {

double ConvolutionShape::flops() const {
  return 2 * static_cast<double>(output_rows()) *
         static_cast<double>(filter.groups * filter.outputs) *
         static_cast<double>(filter.tap_count() * filter.channels);
}

FilterForm choose_form(const ConvolutionShape& shape, bool allow_winograd) {
  if (shape.filter.groups > 1 && shape.filter.channels == 1 && shape.filter.outputs == 1) {
    return FilterForm::Depthwise;
  }
  if (!allow_winograd) return FilterForm::Direct;
  return WinogradConvolution::best_form(shape).value_or(FilterForm::Direct);
}

bool prefers_rounding(const FilterShape& filter, bool may_be_winograd) {
  return can_round(filter.channels) &&
         (!may_be_winograd || active_kernels().rounded->beats_winograd);
}

Convolution::Algorithm Convolution::choose(const ConvolutionShape& shape, FilterForm form,
                                           int threads) {
  switch (form) {
    case FilterForm::Direct:
    case FilterForm::Rounded: return DirectConvolution(shape, threads);
    case FilterForm::Depthwise: return DepthwiseConvolution(shape, threads);
    default: return WinogradConvolution(shape, form, threads);
  }
}

Convolution::Convolution(const ConvolutionShape& shape, FilterForm form, int threads)
    : algorithm_(choose(shape, form, threads)) {}

Index Convolution::scratch_bytes() const {
  return std::visit([](const auto& algorithm) { return algorithm.scratch_bytes(); }, algorithm_);
}

void Convolution::operator()(const ConvolutionOperands& operands, Crew& crew) const {
  std::visit([&](const auto& algorithm) { algorithm(operands, crew); }, algorithm_);
}

}  // namespace redshank::compute
