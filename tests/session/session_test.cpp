#include "redshank/session.h"

#include <gtest/gtest.h>

#include <array>
#include <cfenv>
#include <cstring>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "formats/model_writer.h"

namespace redshank {
namespace {

using Floats = std::vector<float>;
using Sizes = std::vector<std::int64_t>;

/// product = x @ [[1, 2], [3, 4]] and negated = -x, for x of shape (n, 2).
Session two_outputs() {
  return Session(bytes_of(ModelWriter()
                              .input("x", {-1, 2})
                              .weight("w", {2, 2}, {1, 2, 3, 4})
                              .node("MatMul", {"x", "w"}, "product")
                              .node("Neg", {"x"}, "negated")
                              .output("product")
                              .output("negated")
                              .serialize()));
}

Tensor over(Floats& memory, const Sizes& shape, const Sizes& strides = {}, std::size_t first = 0) {
  return Tensor::borrow(ElementType::Float32, shape, memory.data() + first, strides);
}

Floats floats_in(const Value& value) {
  const std::span<const float> elements = value.tensor().elements<float>();
  return {elements.begin(), elements.end()};
}

void expect_error(ErrorCode code, const std::string& text, const std::function<void()>& action) {
  try {
    action();
    ADD_FAILURE() << "No error, but expected: " << text;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    EXPECT_NE(std::string(error.what()).find(text), std::string::npos) << error.what();
  }
}

class SessionTest : public testing::Test {
 protected:
  void run_into(std::vector<NamedValue> outputs) { session.run_into(inputs, outputs); }

  Session session = two_outputs();
  Floats x{1, 2, 3, 4};
  std::vector<NamedValue> inputs{{"x", over(x, {2, 2})}};
  const Floats product{7, 10, 15, 22};
  const Floats negated{-1, -2, -3, -4};
};

TEST_F(SessionTest, DescribesItsInputsAndOutputs) {
  ASSERT_EQ(session.inputs().size(), 1);
  EXPECT_EQ(session.inputs()[0].name, "x");
  EXPECT_EQ(session.inputs()[0].shape, (std::vector<Dimension>{{.name = "n"}, {.size = 2}}));

  ASSERT_EQ(session.outputs().size(), 2);
  EXPECT_EQ(session.outputs()[0].type, ElementType::Float32);
  EXPECT_EQ(session.outputs()[0].shape, (std::vector<Dimension>{{}, {.size = 2}}));
}

TEST_F(SessionTest, ReturnsEveryOutputOrThoseNamed) {
  const std::vector<Value> all = session.run(inputs);
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(floats_in(all[0]), product);
  EXPECT_EQ(floats_in(all[1]), negated);

  const std::vector<Value> some = session.run(inputs, {"negated"});
  ASSERT_EQ(some.size(), 1);
  EXPECT_EQ(floats_in(some[0]), negated);
}

TEST_F(SessionTest, OutputsOutliveTheSession) {
  const Value kept = two_outputs().run(inputs)[0];
  EXPECT_EQ(floats_in(kept), product);
}

TEST_F(SessionTest, ReadsUnalignedInputs) {
  alignas(float) std::array<std::byte, 17> memory{};
  std::memcpy(&memory[1], x.data(), 16);
  const Tensor unaligned = Tensor::borrow(ElementType::Float32, Sizes{2, 2}, &memory[1]);

  EXPECT_EQ(floats_in(session.run({{"x", unaligned}})[0]), product);
}

TEST_F(SessionTest, WritesSuppliedOutputsAndMakesTheRest) {
  Floats memory(4);
  std::vector<NamedValue> outputs{{"negated"}, {"product", over(memory, {2, 2})}};
  session.run_into(inputs, outputs);

  EXPECT_EQ(floats_in(outputs[0].value), negated);
  EXPECT_EQ(outputs[1].value.tensor().data(), memory.data());
  EXPECT_EQ(memory, product);
}

TEST_F(SessionTest, WritesOnlyTheElementsOfAStridedOutput) {
  struct Case {
    Sizes strides;
    std::size_t first;
    Floats expected;
  };
  for (const auto& [strides, first, expected] : std::vector<Case>{
           {{1, 2}, 0, {7, 15, 10, 22, 9, 9, 9}},
           {{4, 2}, 0, {7, 9, 10, 9, 15, 9, 22}},
           {{3, 1}, 1, {9, 7, 10, 9, 15, 22, 9}},
           {{-2, -1}, 3, {22, 15, 10, 7, 9, 9, 9}},
       }) {
    Floats memory(7, 9);
    run_into({{"product", over(memory, {2, 2}, strides, first)}});
    EXPECT_EQ(memory, expected);
  }
}

TEST_F(SessionTest, AnOutputMayBeAnInputThatLaterStepsStillRead) {
  std::vector<NamedValue> outputs{{"product", inputs[0].value}, {"negated"}};
  session.run_into(inputs, outputs);

  EXPECT_EQ(x, product);
  EXPECT_EQ(floats_in(outputs[1].value), negated);
}

TEST_F(SessionTest, AnOutputMayOverlapPartOfAnInput) {
  Floats memory{1, 2, 3, 4, 0};
  inputs[0].value = over(memory, {2, 2});
  run_into({{"negated", over(memory, {2, 2}, {}, 1)}});

  EXPECT_EQ(memory, (Floats{1, -1, -2, -3, -4}));
}

TEST_F(SessionTest, RefusesUnsuitableOutputsAndStillRuns) {
  Floats memory(8);
  const Tensor integers = Tensor::allocate(ElementType::Int32, Sizes{2, 2});
  const std::vector<std::vector<NamedValue>> cases{
      {{"product", over(memory, {3, 2})}},
      {{"product", over(memory, {4})}},
      {{"product", integers}},
      {{"product", over(memory, {2, 2}, {0, 4})}},
      {{"product", over(memory, {2, 2}, {1, 1})}},
      {{"product", over(memory, {2, 2})}, {"product", over(memory, {2, 2}, {}, 4)}},
  };
  for (const auto& outputs : cases) {
    expect_error(ErrorCode::InvalidArgument, "'product'", [&] { run_into(outputs); });
  }

  EXPECT_EQ(memory, Floats(8));
  EXPECT_EQ(floats_in(session.run(inputs)[0]), product);
}

TEST_F(SessionTest, RefusesMissingEmptyAndRepeatedInputs) {
  const std::vector<std::pair<std::vector<NamedValue>, std::string>> cases{
      {{}, "Missing Input: no value is given for 'x'."},
      {{{"x"}}, "Input 'x' must be a tensor."},
      {{inputs[0], inputs[0]}, "Input 'x' is given twice."},
  };
  for (const auto& entry : cases) {
    expect_error(ErrorCode::InvalidArgument, entry.second,
                 [&] { std::ignore = session.run(entry.first); });
  }
}

TEST_F(SessionTest, StopsWhileTerminateIsSet) {
  RunOptions options{.terminate = true};
  expect_error(ErrorCode::Fail, "terminate",
               [&] { std::ignore = session.run(inputs, {}, options); });

  options.terminate = false;
  EXPECT_EQ(floats_in(session.run(inputs, {}, options)[0]), product);
}

TEST_F(SessionTest, ServesManyThreadsWithDifferentShapes) {
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([this, thread] {
      for (int run = 0; run < 200; ++run) {
        const std::int64_t rows = (thread + run) % 7;
        const auto value = static_cast<float>(thread);
        Floats memory(2 * rows, value);

        Floats expected;
        for (int row = 0; row < rows; ++row)
          expected.insert(expected.end(), {4 * value, 6 * value});
        ASSERT_EQ(floats_in(session.run({{"x", over(memory, {rows, 2})}})[0]), expected);
      }
    });
  }
}

TEST(Session, NeitherUsesNorChangesTheCallersRounding) {
  const std::string bytes = ModelWriter()
                                .input("x", {1})
                                .weight("one", {1}, {1})
                                .weight("tiny", {1}, {1e-10F})
                                .node("Add", {"one", "tiny"}, "folded")
                                .node("Add", {"x", "tiny"}, "computed")
                                .output("folded")
                                .output("computed")
                                .serialize();
  Floats x{1};

  std::fesetround(FE_UPWARD);
  const std::vector<Value> outputs = Session(bytes_of(bytes)).run({{"x", over(x, {1})}});
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);

  EXPECT_EQ(rounding, FE_UPWARD);
  EXPECT_EQ(floats_in(outputs[0]), Floats{1});
  EXPECT_EQ(floats_in(outputs[1]), Floats{1});
}

TEST(Session, NeedsTheBytesOnlyWhileLoading) {
  std::string bytes = ModelWriter()
                          .input("x", {2048})
                          .weight("w", {2048}, Floats(2048, 2))
                          .node("Add", {"x", "w"}, "y")
                          .output("y")
                          .output("w")
                          .serialize();
  const Session session(bytes_of(bytes));
  std::ranges::fill(bytes, '\0');

  Floats x(2048, 1);
  const std::vector<Value> outputs = session.run({{"x", over(x, {2048})}});
  EXPECT_EQ(floats_in(outputs[0]), Floats(2048, 3));
  EXPECT_EQ(floats_in(outputs[1]), Floats(2048, 2));
}

TEST(Session, RefusesAnAbsurdNumberOfThreads) {
  for (const int threads : {-1, 1'000'000}) {
    expect_error(ErrorCode::InvalidArgument, "number of threads",
                 [&] { const Session session(bytes_of(""), {.threads = threads}); });
  }
}

}  // namespace
}  // namespace redshank
