#include "compute/sparse_product.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "value/tensor.h"

namespace redshank::compute {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <typename T>
Tensor shaped(const Extents& shape, const std::vector<T>& values) {
  return tensor_of<T>(shape, values);
}

template <typename T>
Tensor listed(const std::vector<T>& values) {
  return shaped({std::ssize(values)}, values);
}

/// Twice the product with the column (1, 10, 100, ...).
std::vector<float> multiplied(const SparseTensor& a, bool transposed = false) {
  const std::vector<float> powers{1, 10, 100, 1000};
  const Index depth = a.shape()[transposed ? 0 : 1];
  const Tensor b = tensor_of<float>(Extents{depth, 1}, std::span(powers).first(depth));
  const Tensor out =
      Tensor::allocate(ElementType::Float32, Extents{a.shape()[transposed ? 1 : 0], 1});
  Crew crew(2);
  multiply_sparse(a, transposed, b, 2, out, crew);
  return {out.elements<float>().begin(), out.elements<float>().end()};
}

TEST(SparseProduct, IsTheSameInEveryFormat) {
  // 0 0 1 2
  // 0 0 0 0
  // 3 4 0 0
  const Extents shape{3, 4};
  const Tensor values = listed<float>({1, 2, 3, 4});
  for (const SparseTensor& a : {
           SparseTensor::of_coordinates(shape, values, listed<Index>({2, 3, 8, 9})),
           SparseTensor::of_coordinates(shape, listed<float>({4, 1, 3, 2}),
                                        shaped<Index>({4, 2}, {2, 1, 0, 2, 2, 0, 0, 3})),
           SparseTensor::of_compressed_rows(shape, values, listed<Index>({2, 3, 0, 1}),
                                            listed<Index>({0, 2, 2, 4})),
           SparseTensor::of_blocks(shape, shaped<float>({1, 2, 2}, {1, 3, 2, 4}),
                                   shaped<std::int32_t>({2, 2}, {0, 2, 1, 0})),
       }) {
    EXPECT_THAT(multiplied(a), ElementsAre(4200, 0, 86));
    EXPECT_THAT(multiplied(a, true), ElementsAre(600, 800, 2, 4));
  }
}

TEST(SparseProduct, OfNoValuesIsZero) {
  const Extents shape{2, 2};
  const Tensor none = listed<float>({});
  for (const SparseTensor& a : {
           SparseTensor::of_coordinates(shape, none, listed<Index>({})),
           SparseTensor::of_compressed_rows(shape, none, listed<Index>({}), listed<Index>({})),
           SparseTensor::of_blocks(shape, none, listed<std::int32_t>({})),
       }) {
    EXPECT_THAT(multiplied(a), ElementsAre(0, 0));
  }
}

TEST(SparseProduct, ChecksIndices) {
  const Extents shape{2, 2};
  const Tensor one = listed<float>({1});
  for (const SparseTensor& a : {
           SparseTensor::of_coordinates(shape, one, listed<Index>({4})),
           SparseTensor::of_coordinates(shape, one, listed<Index>({-1})),
           SparseTensor::of_compressed_rows(shape, one, listed<Index>({2}),
                                            listed<Index>({0, 1, 1})),
           SparseTensor::of_blocks(shape, shaped<float>({1, 1, 1}, {1}),
                                   shaped<std::int32_t>({2, 1}, {0, 2})),
       }) {
    EXPECT_THAT([&] { multiplied(a); }, ThrowsMessage<Error>(HasSubstr("outside its sparse")));
  }

  const SparseTensor falling =
      SparseTensor::of_compressed_rows(shape, one, listed<Index>({0}), listed<Index>({0, 9, 1}));
  EXPECT_THAT([&] { multiplied(falling); }, ThrowsMessage<Error>(HasSubstr("rise from 0")));
}

TEST(SparseTensor, ChecksTheShapesOfItsParts) {
  const Tensor two = listed<float>({1, 2});
  const Tensor indices = listed<Index>({0, 1});
  EXPECT_THROW(SparseTensor::of_coordinates(Extents{2, 2}, two, listed<Index>({0})), Error);
  EXPECT_THROW(SparseTensor::of_coordinates(Extents{2, 2}, two, two), Error);
  EXPECT_THROW(SparseTensor::of_coordinates(Extents{1, 1}, two, indices), Error);
  EXPECT_THROW(SparseTensor::of_coordinates(Extents{-2, -2}, two, indices), Error);
  EXPECT_THROW(SparseTensor::of_compressed_rows(Extents{2, 2}, two, indices, indices), Error);
  EXPECT_THROW(SparseTensor::of_compressed_rows(Extents{4}, two, indices, indices), Error);
  EXPECT_THROW(SparseTensor::of_blocks(Extents{2, 2}, two, listed<std::int32_t>({0, 1})), Error);
}

}  // namespace
}  // namespace redshank::compute
