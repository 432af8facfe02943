#pragma once

#include "base/accelerator.h"
#include "base/crew.h"
#include "base/layout.h"
#include "compute/strided_loop.h"
#include "redshank/value.h"

namespace redshank::compute {

/// Copies elements between any two layouts of one shape. Neither side need be aligned, and source
/// strides of zero make it a fill. The two must not overlap. Either may be on a device.
class Copy {
 public:
  Copy(const Extents& shape, const Extents& from, const Extents& to, std::size_t element_size);

  void operator()(const void* from, void* to, Crew& crew) const;

 private:
  StridedLoop loop_;
  std::size_t element_size_;
};

/// Copies the elements of a tensor into another of the same shape and type.
void copy_elements(const Tensor& from, const Tensor& to, Crew& crew);

/// Copies a tensor's elements to `to`, row-major. A mapped source's pages are released as they are
/// read.
void copy_dense(const Tensor& tensor, void* to, Crew& crew);

/// The same, into new memory of the host's. Strings get their own characters.
Tensor dense_copy(const Tensor& tensor, Crew& crew);
Tensor dense_copy(const Tensor& tensor, Accelerator& device);

/// A copy on a device that keeps the tensor's order, and in which a broadcast stays one.
Tensor compact_copy(const Tensor& tensor, Accelerator& device);

}  // namespace redshank::compute
