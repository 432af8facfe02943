// The host's side of kernels/product.kernel, which serves matrix products and convolutions.
#pragma once

#include "compute/window.h"
#include "gpu/context.h"
#include "kernels/kernels.h"
#include "redshank/value.h"

namespace redshank::gpu {

/// Constant weights lie in panels of this many columns: a cache line, for each step of depth.
inline constexpr Index kPanel = 16;

/// c = epilogue(scale * a * b). The rows of all three are contiguous.
struct Product {
  /// An operand. If it is `padded`, each row has room up to a multiple of four.
  struct Matrix {
    const void* data = nullptr;
    Index stride = 0;
    bool padded = false;
  };

  /// An axis, and how far each operand moves along it.
  template <typename Extent>
  struct Axis {
    Extent extent;
    Index a;
    Index b;
    Index c;
  };

  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  Matrix a{};
  Matrix b{};
  Index panel_stride = kPanel;  // of b, whose rows are otherwise plain
  Matrix c{};

  /// The matrices of a batch, or the groups of a convolution.
  SmallVector<Axis<Index>, 4> stack{};

  /// Innermost first. With these, the rows are the output's pixels, the depth is that of one tap,
  /// and the strides of a and c are from image to image. a moves with the input's pixels, b with
  /// the taps, and c with the output's pixels.
  SmallVector<Axis<compute::WindowAxis>, 3> window{};

  float scale = 1;
  kernels::Epilogue epilogue{};
};

void multiply(Context& context, const Product& product);

/// c = scale * a * b, for stacks of matrices with the same leading axes.
Product stacked_product(const Layout& a, const Layout& b, const Layout& c);

/// Matrices of float32, float16 or bfloat16, as (groups, any axes of depth, columns). They are put
/// side by side, so all but the last must be whole panels wide, and only one may have several
/// groups.
std::shared_ptr<std::byte> upload_panels(Context& context, std::span<const Tensor> matrices,
                                         FloatStorage floats);

/// The same weights as they are, row-major.
std::shared_ptr<std::byte> upload_weights(Context& context, const Tensor& weights,
                                          FloatStorage floats);

}  // namespace redshank::gpu
