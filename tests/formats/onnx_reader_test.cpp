#include "formats/read.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "formats/model_writer.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

std::vector<std::string> results_in_order(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) names.push_back(node.output()->name);
  return names;
}

TEST(OnnxReader, ViewsLargeTensorsAndCopiesSmallOnes) {
  const std::string bytes = ModelWriter()
                                .weight("large", {1024}, std::vector<float>(1024, 1))
                                .weight("small", {1023}, std::vector<float>(1023, 2))
                                .output("large")
                                .output("small")
                                .serialize();
  const Model model = read_model(Source(bytes_of(bytes)));

  const auto* const large = static_cast<const char*>(model.graph.outputs()[0]->constant.data());
  EXPECT_TRUE(large > bytes.data() && large < bytes.data() + bytes.size());
  EXPECT_NE(storage_of(model.graph.outputs()[1]->constant).owned(), nullptr);
  EXPECT_EQ(model.constant_bytes, 2047 * sizeof(float));
}

TEST(OnnxReader, MovesOnlyTheNodesThatAreOutOfOrder) {
  const std::string bytes = ModelWriter()
                                .input("x", {1})
                                .node("Neg", {"x"}, "a")
                                .node("Add", {"d", "a"}, "b")
                                .node("Neg", {"x"}, "c")
                                .node("Neg", {"x"}, "d")
                                .serialize();

  EXPECT_EQ(results_in_order(read_model(Source(bytes_of(bytes))).graph),
            (std::vector<std::string>{"a", "d", "b", "c"}));
}

TEST(OnnxReader, SortsAVeryDeepGraphThatIsStoredBackwards) {
  constexpr int kDepth = 100'000;
  ModelWriter writer;
  writer.input("0", {1});
  for (int i = kDepth; i > 0; --i) writer.node("Neg", {std::to_string(i - 1)}, std::to_string(i));

  const auto order = results_in_order(read_model(Source(bytes_of(writer.serialize()))).graph);
  ASSERT_EQ(order.size(), kDepth);
  EXPECT_TRUE(std::ranges::is_sorted(order, {}, [](const auto& name) { return std::stoi(name); }));
}

TEST(OnnxReader, KeepsAbsentInputsOnlyBeforePresentOnes) {
  const std::string bytes =
      ModelWriter().input("x", {1}).node("Any", {"x", "", "x", "", ""}, "y").serialize();
  const Model model = read_model(Source(bytes_of(bytes)));

  Edge* const x = model.graph.inputs()[0];
  EXPECT_EQ(model.graph.nodes().front().inputs, (std::vector<Edge*>{x, nullptr, x}));
  EXPECT_EQ(model.graph.nodes().front().opset, 17);
}

TEST(OnnxReader, DoesNotTakeDimensionsOfOneNameToBeEqual) {
  const std::string bytes = ModelWriter().input("x", {-1, -1, 3}).serialize();
  const Model model = read_model(Source(bytes_of(bytes)));

  const Shape shape = model.graph.inputs()[0]->shape.value_or(Shape{});
  ASSERT_EQ(shape.size(), 3);
  EXPECT_FALSE(shape[0] == shape[1]);
  EXPECT_TRUE(shape[2] == 3);
}

std::string small_model() {
  return ModelWriter()
      .input("x", {-1, 2})
      .weight("w", {2}, {1, 2})
      .node("Add", {"x", "w"}, "y")
      .output("y")
      .serialize();
}

TEST(OnnxReader, RefusesEveryTruncation) {
  const std::string bytes = small_model();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(read_model(Source(bytes_of(bytes).first(size))), Error) << size;
  }
}

TEST(OnnxReader, ThrowsOnlyItsOwnErrorsWhenAByteChanges) {
  const std::string original = small_model();
  int refused = 0;
  for (std::size_t position = 0; position < original.size(); ++position) {
    for (int value = 0; value < 256; ++value) {
      std::string bytes = original;
      bytes[position] = static_cast<char>(value);
      try {
        read_model(Source(bytes_of(bytes)));
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace redshank::formats
