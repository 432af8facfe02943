#include "ort/client.h"

namespace redshank::ort {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// An allocator of a client's own, which counts the blocks that are out.
struct CountingAllocator : OrtAllocator {
  CountingAllocator()
      : OrtAllocator{.version = 1,
                     .Alloc =
                         [](OrtAllocator* self, size_t size) {
                           ++static_cast<CountingAllocator*>(self)->blocks;
                           return operator new(size);
                         },
                     .Free =
                         [](OrtAllocator* self, void* block) {
                           --static_cast<CountingAllocator*>(self)->blocks;
                           operator delete(block);
                         },
                     .Info =
                         [](const OrtAllocator* self) {
                           return static_cast<const CountingAllocator*>(self)->memory;
                         },
                     .Reserve = nullptr} {}

  int blocks = 0;
  const OrtMemoryInfo* memory = allocator()->Info(allocator());
};

TEST(OrtValues, GiveAClientsMemoryBack) {
  CountingAllocator counting;
  const int64_t shape[] = {3};
  OrtValue* refused = nullptr;
  {
    const auto allocated =
        make(api().ReleaseValue, api().CreateTensorAsOrtValue, &counting, shape, 1, kFloat);
    void* const data = counting.Alloc(&counting, 12);
    EXPECT_THAT(outcome(api().CreateTensorWithDataAndDeleterAsOrtValue(&counting, data, 11, shape,
                                                                       1, kFloat, &refused)),
                HasSubstr("2: not enough space: expected 12, got 11"));
    const auto adopted = make(api().ReleaseValue, api().CreateTensorWithDataAndDeleterAsOrtValue,
                              &counting, data, 12, shape, 1, kFloat);
    EXPECT_EQ(counting.blocks, 2);
  }
  EXPECT_EQ(counting.blocks, 0);
}

TEST(OrtValues, RefuseImpossibleTensors) {
  EXPECT_THROW(tensor(kFloat, {-1}), std::runtime_error);
  EXPECT_THROW(tensor(kString, {INT64_MAX, 2}), std::runtime_error);
  EXPECT_THROW(tensor(kString, {INT64_MAX / 17}), std::runtime_error);
  EXPECT_THROW(tensor(static_cast<ONNXTensorElementDataType>(0), {1}), std::runtime_error);
  EXPECT_THROW(tensor(static_cast<ONNXTensorElementDataType>(99), {1}), std::runtime_error);
}

TEST(OrtValues, DescribeAVendorsMemoryButDoNotUseIt) {
  const auto memory = make(api().ReleaseMemoryInfo, api().CreateMemoryInfo, "Cuda",
                           OrtDeviceAllocator, 0, OrtMemTypeDefault);
  float element = 0;
  OrtValue* value = nullptr;
  const std::string refusal =
      "2: Redshank needs the CPU's memory for this, and cannot use 'Cuda' memory.";
  EXPECT_EQ(outcome(api().CreateTensorWithDataAsOrtValue(memory.get(), &element, 4, nullptr, 0,
                                                         kFloat, &value)),
            refusal);

  CountingAllocator deleter;
  deleter.memory = memory.get();
  EXPECT_EQ(outcome(api().CreateTensorWithDataAndDeleterAsOrtValue(&deleter, &element, 4, nullptr,
                                                                   0, kFloat, &value)),
            refusal);
}

TEST(OrtValues, CheckIndicesAndBuffers) {
  const auto numbers = tensor(kFloat, {2, 3});
  const int64_t beyond[] = {1, 3};
  void* element = nullptr;
  EXPECT_EQ(outcome(api().TensorAt(numbers.get(), beyond, 2, &element)),
            "2: A tensor of shape (2,3) has no element at (1,3).");
  EXPECT_THAT(outcome(api().FillStringTensorElement(numbers.get(), "a", 0)),
              HasSubstr("not strings"));

  const auto strings = tensor(kString, {1});
  check(api().FillStringTensorElement(strings.get(), "four", 0));
  char buffer[3];
  size_t offset = 0;
  EXPECT_THAT(outcome(api().GetStringTensorElement(strings.get(), 3, 0, buffer)),
              HasSubstr("needs 4"));
  EXPECT_THAT(outcome(api().GetStringTensorContent(strings.get(), buffer, 3, &offset, 1)),
              HasSubstr("needs 4"));
  EXPECT_THAT(outcome(api().FillStringTensorElement(strings.get(), "a", 1)),
              HasSubstr("none at 1"));
}

TEST(OrtValues, KeepAMapSortedWithTheFirstOfEqualKeys) {
  const auto keys = vector_of<int64_t>(kInt64, {7, 2, 7});
  const auto values = vector_of<float>(kFloat, {1, 2, 3});
  const OrtValue* const parts[] = {keys.get(), values.get()};
  const auto map = make(api().ReleaseValue, api().CreateValue, parts, 2, ONNX_TYPE_MAP);

  const auto part = [&](int index) {
    return make(api().ReleaseValue, api().GetValue, map.get(), index, allocator());
  };
  EXPECT_THAT(elements_of<int64_t>(part(0).get()), ElementsAre(2, 7));
  EXPECT_THAT(elements_of<float>(part(1).get()), ElementsAre(2, 1));
  EXPECT_THROW(part(2), std::runtime_error);

  OrtValue* sequence = nullptr;
  EXPECT_THAT(outcome(api().CreateValue(parts, 2, ONNX_TYPE_SEQUENCE, &sequence)),
              HasSubstr("of one type"));
}

}  // namespace
}  // namespace redshank::ort
