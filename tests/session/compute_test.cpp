// Operators and graphs without a model file, through the public API.
#include "redshank/compute.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "session/tooling.h"

namespace redshank {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatEq;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Sizes = std::vector<std::int64_t>;

Tensor floats(const Sizes& shape, const std::vector<float>& values) {
  Tensor tensor = Tensor::allocate(ElementType::Float32, shape);
  std::ranges::copy(values, tensor.elements<float>().begin());
  return tensor;
}

Tensor ones(const Sizes& shape) {
  Tensor tensor = Tensor::allocate(ElementType::Float32, shape);
  std::ranges::fill(tensor.elements<float>(), 1.0F);
  return tensor;
}

std::vector<float> floats_in(const Value& value) {
  const std::span<const float> elements = value.tensor().elements<float>();
  return {elements.begin(), elements.end()};
}

auto fails_with(const std::string& words) { return ThrowsMessage<Error>(HasSubstr(words)); }

/// Doubles its input, and counts how often it is compiled.
class Twice {
 public:
  Twice() {
    register_operator({.domain = "test", .name = "Twice", .configure = [this](const NodeInfo&) {
                         ++compilations;
                         return configure_operator({"Mul"}, {{1, floats({}, {2})}});
                       }});
  }
  Twice(const Twice&) = delete;
  Twice& operator=(const Twice&) = delete;
  ~Twice() { unregister_operator("test", "Twice"); }

  int compilations = 0;
};

TEST(ConfiguredOperator, ConvolvesImagesOfAnySize) {
  const Tensor filters = ones({1, 1, 3, 3});
  const Function convolve = configure_operator(
      {.name = "Conv", .attributes = {{"pads", std::vector<std::int64_t>{1, 1, 1, 1}}}},
      {{1, filters}});

  const Tensor image = ones({1, 1, 2, 3});
  EXPECT_THAT(floats_in(convolve({{image}})), ElementsAre(4, 6, 4, 4, 6, 4));
  EXPECT_THAT(floats_in(convolve({{ones({2, 1, 1, 2})}})), ElementsAre(2, 2, 2, 2));
}

TEST(ConfiguredOperator, CopiesItsConstantsAndReadsStridedArguments) {
  std::vector<float> weights{1, 10};
  const Function gemm =
      configure_operator({"Gemm", {{"alpha", 2}}},
                         {{1, Tensor::borrow(ElementType::Float32, Sizes{2, 1}, weights.data())}});
  std::ranges::fill(weights, 0.0F);

  std::vector<float> columns{1, 2, 3, 4};
  const Tensor rows =
      Tensor::borrow(ElementType::Float32, Sizes{2, 2}, columns.data(), Sizes{1, 2});
  EXPECT_THAT(floats_in(gemm({{rows}})), ElementsAre(62, 84));
  EXPECT_THAT(floats_in(gemm({{rows, ones({1})}})), ElementsAre(63, 85));
}

TEST(ConfiguredOperator, LeavesOutAnEmptyArgument) {
  const Function clip = configure_operator({"Clip"});
  const Tensor x = floats({2}, {0, 5});

  EXPECT_THAT(floats_in(clip({{x, Value(), ones({})}})), ElementsAre(0, 1));
  EXPECT_THAT(floats_in(clip({{x, ones({}), Value()}})), ElementsAre(1, 5));
}

TEST(ConfiguredOperator, GivesSeveralResultsAsATuple) {
  const Function pool = configure_operator(
      {.name = "MaxPool", .attributes = {{"kernel_shape", Sizes{2}}}, .outputs = 2});
  const Tuple results = pool({{floats({1, 1, 3}, {7, 1, 9})}}).tuple();

  ASSERT_EQ(results.fields().size(), 2);
  EXPECT_THAT(floats_in(results.fields()[0]), ElementsAre(7, 9));
  const auto indices = results.fields()[1].tensor().elements<std::int64_t>();
  EXPECT_THAT(Sizes(indices.begin(), indices.end()), ElementsAre(0, 2));
}

TEST(ConfiguredOperator, IsCompiledOnceForEachRank) {
  Twice twice;
  const Function function = configure_operator({.name = "Twice", .domain = "test"});

  for (const Sizes& shape : {Sizes{1}, Sizes{7}, Sizes{2, 3}, Sizes{4}, Sizes{5, 1}})
    EXPECT_THAT(floats_in(function({{ones(shape)}})), Each(2));
  EXPECT_EQ(twice.compilations, 2);
}

TEST(ConfiguredOperator, ServesThreadsThatAllMakeTheFirstCall) {
  const Function multiply = configure_operator({"MatMul"}, {{1, ones({8, 4})}});
  const auto work = [&] {
    for (std::int64_t call = 0; call < 40; ++call) {
      Sizes shape(call % 4, 1 + call % 3);
      shape.push_back(8);
      EXPECT_THAT(floats_in(multiply({{ones(shape)}})), Each(8));
    }
  };

  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(work);
}

TEST(ConfiguredOperator, RefusesBadSettings) {
  const auto configuring = [](const OperatorSpec& spec, const Tensor& constant = ones({1}),
                              int threads = 0) {
    return [=] { return configure_operator(spec, {{0, constant}}, {.threads = threads}); };
  };

  EXPECT_THAT(configuring({"Rellu"}), fails_with("Did you mean 'Relu'?"));
  EXPECT_THAT(configuring({"Softmax", {{"axes", 1}}}), fails_with("Did you mean 'axis'?"));
  EXPECT_THAT(configuring({.name = "Relu", .opset = 0}), fails_with("at least 1, not 0"));
  EXPECT_THAT(configuring({"ConstantOfShape", {{"value", Tensor()}}}), fails_with("to nothing"));
  EXPECT_THAT(configuring({"Relu"}, Tensor()), fails_with("to nothing"));
  EXPECT_THAT(configuring({"Relu"}, ones(Sizes(65, 1))), fails_with("65 axes"));
  EXPECT_THAT(configuring({"Relu"}, ones({1}), -1), fails_with("number of threads"));
}

TEST(ConfiguredOperator, RefusesBadArguments) {
  const Function identity = configure_operator({"Identity"});
  const auto calling = [&](const Value& value) { return [=] { return identity({{value}}); }; };
  const Tensor integers = Tensor::allocate(ElementType::Int32, Sizes{0});

  EXPECT_THAT(calling(identity), fails_with("Argument 0 is a function"));
  EXPECT_THAT(calling(Sequence::of({})), fails_with("empty sequence"));
  EXPECT_THAT(calling(Sequence::of({{ones({1}), integers}})), fails_with("a tensor of int32"));
  EXPECT_THAT(calling(ones(Sizes(65, 1))), fails_with("65 axes"));
  EXPECT_THAT(calling(Value()), fails_with("takes at least 1"));
}

Session classifier(const Tensor& weights) {
  GraphBuilder graph;
  const GraphValue x = graph.input({"x", ElementType::Float32, {{{.name = "batch"}, {.size = 2}}}});
  const GraphValue product = graph.node({"MatMul"}, {x, graph.constant(weights)});
  graph.output("y", graph.node({"Softmax", {{"axis", 1}}}, {product}));
  return graph.build();
}

TEST(GraphBuilder, BuildsASessionThatOutlivesIt) {
  const Session session = classifier(ones({2, 4}));

  EXPECT_EQ(session.outputs()[0].shape, (std::vector<Dimension>{{}, {.size = 4}}));
  EXPECT_THAT(floats_in(session.run({{"x", ones({3, 2})}})[0]), Each(FloatEq(0.25F)));
}

TEST(GraphBuilder, FusesUnlessItIsToldNotTo) {
  GraphBuilder graph;
  const GraphValue x = graph.input({"x", ElementType::Float32, std::vector<Dimension>(2)});
  const GraphValue product = graph.node({"MatMul"}, {x, graph.constant(floats({1, 2}, {3, -3}))});
  const GraphValue sum = graph.node({"Add"}, {product, graph.constant(ones({2}))});
  graph.output("y", graph.node({"Relu"}, {sum}));
  const std::vector<NamedValue> inputs{{"x", ones({1, 1})}};

  for (const bool optimize : {true, false}) {
    const Session session = graph.build({.optimize = optimize});
    EXPECT_THAT(floats_in(session.run(inputs)[0]), ElementsAre(4, 0));
    EXPECT_EQ(tooling::profile(session, inputs, 1).steps.size(), optimize ? 1 : 3);
  }
}

TEST(GraphBuilder, GivesEveryOutputOfANode) {
  GraphBuilder graph;
  const std::vector<GraphValue> halves =
      graph.node_outputs({.name = "Split", .attributes = {{"num_outputs", 2}}, .outputs = 2},
                         {graph.input({"x", ElementType::Float32}), {}});
  graph.output("y", graph.node({"Sub"}, halves));

  EXPECT_THAT(floats_in(graph.build().run({{"x", floats({2}, {5, 3})}})[0]), ElementsAre(2));
}

TEST(GraphBuilder, RefusesMisuseAndStaysUsable) {
  using enum Container::Kind;
  constexpr ElementType kFloat = ElementType::Float32;
  const GraphValue foreign = GraphBuilder().input({"x", kFloat});
  GraphBuilder graph;
  const GraphValue x = graph.input({"x", kFloat});
  const auto declaring = [&](const ValueInfo& input) {
    return [&graph, input] { return graph.input(input); };
  };

  EXPECT_THAT([&] { graph.node({"Neg"}, {foreign}); }, fails_with("another builder"));
  EXPECT_THAT([&] { graph.output("y", {}); }, fails_with("not a value of this builder"));
  EXPECT_THAT([&] { graph.output("x", x); }, fails_with("already has"));
  EXPECT_THAT([&] { return graph.build(); }, fails_with("at least one output"));
  EXPECT_THAT(declaring({"y"}), fails_with("needs an element type"));
  EXPECT_THAT(declaring({"y", kFloat, std::vector<Dimension>{{-1}}}), fails_with("an axis of -1"));
  EXPECT_THAT(declaring({"y", kFloat, {}, {{Map}}}), fails_with("integers or strings"));
  EXPECT_THAT(declaring({"y", kFloat, {}, {{Sparse}, {Sequence}}}), fails_with("container within"));

  graph.output("y", graph.node({"Neg"}, {x}));
  EXPECT_THAT(floats_in(graph.build().run({{"x", ones({1})}})[0]), ElementsAre(-1));
}

}  // namespace
}  // namespace redshank
