// Many threads on one session. These are also what ThreadSanitizer has to go on.

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "formats/model_writer.h"
#include "redshank/session.h"

namespace redshank {
namespace {

using Floats = std::vector<float>;
using Sizes = std::vector<std::int64_t>;

constexpr int kThreads = 16;
constexpr int kShapes = 20;  // more than a workspace keeps schedules for

Floats wave(std::size_t count, float height) {
  Floats values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = height * std::sin(static_cast<float>(i * i % 1013));
  return values;
}

std::map<std::string, std::int64_t> to(ElementType type) {
  return {{"to", static_cast<std::int64_t>(type)}};
}

/// A model from x to y, and the shape of x for each size.
struct Workload {
  const char* name;
  std::string (*model)();
  Sizes (*shape)(std::int64_t size);
};

// The image's size is open, so its Winograd forms are packed by whichever run first needs them.
std::string convolutions() {
  return ModelWriter()
      .input("x", {1, 32, -1, -1})
      .weight("w", {32, 32, 3, 3}, wave(32UL * 32 * 9, 0.1F))
      .node("Conv", {"x", "w"}, "a")
      .node("Relu", {"a"}, "b")
      .node("Conv", {"b", "w"}, "y")
      .output("y")
      .serialize();
}

std::string attention() {
  return ModelWriter()
      .input("x", {1, 4, -1, 32})
      .weight("k", {1, 4, 32, 96}, wave(4UL * 32 * 96, 0.2F))
      .weight("v", {1, 4, 96, 32}, wave(4UL * 96 * 32, 1))
      .node("Tanh", {"k"}, "keys")
      .node("MatMul", {"x", "keys"}, "scores")
      .node("Softmax", {"scores"}, "shares")
      .node("MatMul", {"shares", "v"}, "y")
      .output("y")
      .serialize();
}

/// Three trips, in each of which the data chooses a branch.
std::string control_flow() {
  const ModelWriter trip =
      ModelWriter()
          .typed_input("i", ElementType::Int64)
          .typed_input("going", ElementType::Bool)
          .typed_input("state", ElementType::Float32)
          .node_of("", "ReduceSum", {"state"}, {"sum"}, {{"keepdims", 0}})
          .node("Less", {"sum", "zero"}, "negative")
          .node_with_bodies(
              "If", {"negative"}, "next",
              {{"then_branch", ModelWriter().node("Neg", {"state"}, "n").output("n")},
               {"else_branch", ModelWriter().node("MatMul", {"state", "w"}, "p").output("p")}})
          .output("going")
          .output("next");
  return ModelWriter()
      .input("x", {-1, 128})
      .weight("w", {128, 128}, wave(128UL * 128, 0.1F))
      .weight("zero", {}, {0})
      .weight("three", {}, {3})
      .node_of("", "Cast", {"three"}, {"trips"}, to(ElementType::Int64))
      .node_with_bodies("Loop", {"trips", "", "x"}, "y", {{"body", trip}})
      .output("y")
      .serialize();
}

std::string quantised_product() {
  return ModelWriter()
      .input("x", {-1, 256})
      .weight("w", {256, 200}, wave(256UL * 200, 127))
      .node_of("", "Cast", {"w"}, {"codes"}, to(ElementType::Int8))
      .node_of("", "DynamicQuantizeLinear", {"x"}, {"q", "scale", "zero"})
      .node("MatMulInteger", {"q", "codes", "zero"}, "sums")
      .node_of("", "Cast", {"sums"}, {"wide"}, to(ElementType::Float32))
      .node("Mul", {"wide", "scale"}, "y")
      .output("y")
      .serialize();
}

Floats run(const Session& session, const Sizes& shape) {
  const Tensor x = Tensor::allocate(ElementType::Float32, shape);
  const Floats values = wave(x.size(), 1);
  std::memcpy(x.data(), values.data(), values.size() * sizeof(float));

  const Tensor y = session.run({{"x", x}})[0].tensor();
  return {y.elements<float>().begin(), y.elements<float>().end()};
}

class ConcurrentRuns : public testing::TestWithParam<Workload> {
 protected:
  ConcurrentRuns() {
    const Session serial(bytes_of(model), {.threads = 1});
    for (int size = 0; size < kShapes; ++size) expected.push_back(run(serial, shape(size)));
  }

  static Sizes shape(int size) { return GetParam().shape(size); }

  /// Calls task(thread) on all the threads at once.
  template <typename Task>
  static void on_every_thread(const Task& task) {
    std::latch start(kThreads);
    std::vector<std::jthread> threads(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) {
      threads[thread] = std::jthread([&, thread] {
        start.arrive_and_wait();
        task(thread);
      });
    }
  }

  std::string model = GetParam().model();
  std::vector<Floats> expected;
};

constexpr Workload kWorkloads[] = {
    {"Convolutions", convolutions, [](std::int64_t n) { return Sizes{1, 32, 5 + n, 5 + 2 * n}; }},
    {"Attention", attention, [](std::int64_t n) { return Sizes{1, 4, 1 + 3 * n, 32}; }},
    {"ControlFlow", control_flow, [](std::int64_t n) { return Sizes{1 + 3 * n, 128}; }},
    {"QuantisedProduct", quantised_product, [](std::int64_t n) { return Sizes{1 + 3 * n, 256}; }},
};

INSTANTIATE_TEST_SUITE_P(, ConcurrentRuns, testing::ValuesIn(kWorkloads),
                         [](const auto& entry) { return entry.param.name; });

TEST_P(ConcurrentRuns, GiveTheSerialAnswers) {
  const Session session(bytes_of(model), {.threads = 3});
  on_every_thread([&](int thread) {
    for (int turn = 0; turn < kShapes; ++turn) {
      const int size = (thread + 7 * turn) % kShapes;
      ASSERT_EQ(run(session, shape(size)), expected[size]);
    }
  });
}

TEST_P(ConcurrentRuns, AreUndisturbedByLoadsAndFailures) {
  const Session session(bytes_of(model), {.threads = 2});
  on_every_thread([&](int thread) {
    Sizes wrong = shape(thread);
    wrong.push_back(1);
    EXPECT_THROW(run(session, wrong), Error);
    EXPECT_EQ(run(Session(bytes_of(model)), shape(thread)), expected[thread]);
    EXPECT_EQ(run(session, shape(thread)), expected[thread]);
  });
}

TEST(ConcurrentLoops, AllEndAtOneTerminate) {
  const ModelWriter idle = ModelWriter()
                               .typed_input("i", ElementType::Int64)
                               .typed_input("going", ElementType::Bool)
                               .typed_input("state", ElementType::Float32)
                               .output("going")
                               .output("state");
  const Session session(bytes_of(ModelWriter()
                                     .input("x", {})
                                     .node_with_bodies("Loop", {"", "", "x"}, "y", {{"body", idle}})
                                     .output("y")
                                     .serialize()));
  RunOptions options;
  std::latch started(4);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      float x = 0;
      started.count_down();
      EXPECT_THROW(std::ignore = session.run(
                       {{"x", Tensor::borrow(ElementType::Float32, Sizes{}, &x)}}, {}, options),
                   Error);
    });
  }
  started.wait();
  options.terminate = true;
}

}  // namespace
}  // namespace redshank
