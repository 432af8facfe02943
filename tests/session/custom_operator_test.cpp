// Functions, and the registry that makes them a model's operators, through the public API.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <thread>

#include "formats/model_writer.h"
#include "redshank/session.h"
#include "session/tooling.h"

namespace redshank {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Arguments = std::span<const Value>;
using Sizes = std::vector<std::int64_t>;

constexpr const char* kDomain = "test.birds";

Tensor floats(const std::vector<float>& values) {
  Tensor tensor = Tensor::allocate(ElementType::Float32, Sizes{std::ssize(values)});
  std::ranges::copy(values, tensor.elements<float>().begin());
  return tensor;
}

std::vector<float> floats_in(const Value& value) {
  const std::span<const float> elements = value.tensor().elements<float>();
  return {elements.begin(), elements.end()};
}

Function times(float factor) {
  return Function::of([factor](Arguments arguments) -> Value {
    std::vector<float> values = floats_in(arguments[0]);
    for (float& value : values) value *= factor;
    return floats(values);
  });
}

/// y = Negative(Op(x)), where Op is the test's.
std::string one_node(const std::map<std::string, std::int64_t>& attributes = {}) {
  return ModelWriter()
      .input("x", {-1})
      .node_of(kDomain, "Op", {"x"}, {"t"}, attributes)
      .node("Neg", {"t"}, "y")
      .output("y")
      .serialize();
}

std::vector<float> run(const Session& session) {
  return floats_in(session.run({{"x", floats({1, 2})}})[0]);
}

class CustomOperators : public testing::Test {
 protected:
  static void define(std::function<Function(const NodeInfo&)> configure,
                     std::function<void(NodeInfo&)> infer = {}) {
    register_operator({kDomain, "Op", std::move(infer), std::move(configure)});
  }
  static void define(const Function& function, std::function<void(NodeInfo&)> infer = {}) {
    define([function](const NodeInfo&) { return function; }, std::move(infer));
  }

  void TearDown() override { unregister_operator(kDomain, "Op"); }
};

TEST(Function, IsACountedValueThatKeepsItsCallable) {
  const auto held = std::make_shared<int>();
  Value value = Function::of([held](Arguments arguments) { return Tuple::of(arguments); });
  EXPECT_TRUE(value.is_function());
  EXPECT_EQ(held.use_count(), 2);

  const std::array<Value, 2> arguments{floats({1}), value};
  const Tuple results = value.function()(arguments).tuple();
  EXPECT_THAT(floats_in(results.fields()[0]), ElementsAre(1));
  EXPECT_TRUE(results.fields()[1].is_function());
  EXPECT_FALSE(results.is_sequence());
  EXPECT_THAT([&] { return results.function(); },
              ThrowsMessage<Error>(HasSubstr("not a function")));
}

TEST(OperatorRegistry, RefusesWhatCouldNotRun) {
  const auto configure = [](const NodeInfo&) { return times(1); };
  EXPECT_THROW(register_operator({.domain = kDomain, .name = "Op"}), Error);
  EXPECT_THROW(register_operator({.domain = "redshank", .name = "Op", .configure = configure}),
               Error);
  EXPECT_THAT([] { unregister_operator(kDomain, "Op"); },
              ThrowsMessage<Error>(HasSubstr("No operator 'Op' is registered")));
}

TEST(OperatorRegistry, AnOperatorTakesThePlaceOfAStandardOneUntilItIsUnregistered) {
  const std::string model =
      ModelWriter().input("x", {-1}).node("Identity", {"x"}, "y").output("y").serialize();
  register_operator(
      {.domain = "ai.onnx", .name = "Identity", .configure = [](auto&) { return times(3); }});
  const Session during(bytes_of(model));
  unregister_operator("", "Identity");

  EXPECT_THAT(run(during), ElementsAre(3, 6));
  EXPECT_THAT(run(Session(bytes_of(model))), ElementsAre(1, 2));
}

TEST_F(CustomOperators, AreConfiguredOnceWithTheirAttributesOnTheLoadingThread) {
  std::vector<std::thread::id> calls;
  define([&](const NodeInfo& node) {
    calls.push_back(std::this_thread::get_id());
    return times(static_cast<float>(std::get<std::int64_t>(node.attributes.at("factor"))));
  });
  const Session session(bytes_of(one_node({{"factor", 5}})));

  EXPECT_THAT(run(session), ElementsAre(-5, -10));
  EXPECT_THAT(run(session), ElementsAre(-5, -10));
  EXPECT_THAT(calls, ElementsAre(std::this_thread::get_id()));
}

TEST_F(CustomOperators, SeeGapsAndConstantsAndGiveSeveralResults) {
  NodeInfo seen;
  define([&](const NodeInfo& node) {
    seen = node;
    return Function::of([](Arguments in) { return Tuple::of(std::array{in[2], in[1], in[0]}); });
  });
  const Session session(bytes_of(ModelWriter()
                                     .input("x", {2})
                                     .weight("w", {1}, {7})
                                     .node_of(kDomain, "Op", {"x", "", "w"}, {"a", "", "b"})
                                     .output("a")
                                     .output("b")
                                     .serialize()));

  EXPECT_THAT(seen.inputs[0].shape, testing::Optional(ElementsAre(Dimension{2})));
  EXPECT_EQ(seen.inputs[1].name, "");
  EXPECT_FALSE(seen.constants[0]);
  EXPECT_THAT(floats_in(seen.constants[2]), ElementsAre(7));

  const Tensor x = floats({1, 2});
  const std::vector<Value> results = session.run({{"x", x}});
  EXPECT_THAT(floats_in(results[0]), ElementsAre(7));
  EXPECT_THAT(floats_in(results[1]), ElementsAre(1, 2));
  EXPECT_NE(results[1].tensor().data(), x.data());
}

TEST_F(CustomOperators, AreNeitherFoldedNorMerged) {
  float calls = 0;
  define(Function::of([&](Arguments) { return floats({++calls}); }));
  const Session session(bytes_of(ModelWriter()
                                     .weight("w", {1}, {0})
                                     .node_of(kDomain, "Op", {"w"}, {"a"})
                                     .node_of(kDomain, "Op", {"w"}, {"b"})
                                     .node("Add", {"a", "b"}, "y")
                                     .output("y")
                                     .serialize()));
  EXPECT_THAT(floats_in(session.run({})[0]), ElementsAre(1 + 2));
  EXPECT_THAT(floats_in(session.run({})[0]), ElementsAre(3 + 4));
}

TEST_F(CustomOperators, AreHeldToTheirRule) {
  define(times(1), [](NodeInfo& node) { node.outputs[0].type = ElementType::Int64; });
  EXPECT_THAT([] { run(Session(bytes_of(one_node()))); },
              ThrowsMessage<Error>(HasSubstr("is a tensor of float32 but must be tensor(int64)")));

  define(times(1), [](NodeInfo& node) { node.outputs[0].shape = {{Dimension{3}}}; });
  const Session session(bytes_of(one_node()));
  EXPECT_THAT(session.outputs()[0].shape, testing::Optional(ElementsAre(Dimension{3})));
  EXPECT_THAT([&] { run(session); },
              ThrowsMessage<Error>(HasSubstr("gave (2) as output 0, but its shape rule gave (3)")));

  define(Function::of([](Arguments) { return Value(); }));
  EXPECT_THAT([] { run(Session(bytes_of(one_node()))); },
              ThrowsMessage<Error>(HasSubstr("is nothing but must be tensor(float)")));
}

TEST_F(CustomOperators, PassTheirExceptionsOnAndLeaveTheSessionWhole) {
  int calls = 0;
  define(Function::of([&](Arguments in) {
    if (++calls == 1) throw std::range_error("too far");
    if (calls == 2) throw Error(ErrorCode::InvalidArgument, "No birds.");
    return in[0];
  }));
  const Session session(bytes_of(one_node()));

  EXPECT_THROW(run(session), std::range_error);
  EXPECT_THAT([&] { run(session); }, ThrowsMessage<Error>(HasSubstr("failed: No birds.")));
  EXPECT_THAT(run(session), ElementsAre(-1, -2));
}

TEST_F(CustomOperators, OfASessionComeBeforeThoseRegistered) {
  define(times(2));
  formats::Amendments amendments;
  amendments.operators.push_back(std::make_shared<CustomOperator>(CustomOperator{
      .domain = kDomain, .name = "Op", .configure = [](auto&) { return times(10); }}));
  EXPECT_THAT(run(tooling::load(bytes_of(one_node()), {}, amendments)), ElementsAre(-10, -20));
}

TEST_F(CustomOperators, CanUseTheThreadsOfTheRun) {
  std::vector<int> visits(1000);
  define(Function::of([&](Arguments in) {
    tooling::parallel_for(std::ssize(visits), [&](std::int64_t i) { ++visits[i]; });
    return in[0];
  }));
  run(Session(bytes_of(one_node()), {.threads = 3}));
  EXPECT_THAT(visits, testing::Each(1));
}

}  // namespace
}  // namespace redshank
