#include "gpu/context.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "gpu/map.h"
#include "gpu/tuner.h"

namespace redshank::gpu {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Holds bytes and runs nothing. It fails where it is told to.
class FakeDriver final : public Driver {
 public:
  [[nodiscard]] Description describe() const override {
    return {.api = Api::OpenCl, .limits = {64, 16384, 8, Index{1} << 30, Index{1} << 32}};
  }

  Handle allocate(Index /*bytes*/) override {
    if (is_full) fail(ErrorCode::Fail, "The memory is exhausted.");
    ++allocations;
    ++live;
    return this;
  }
  void free(Handle /*buffer*/) noexcept override { --live; }
  void write(Handle, Index, std::span<const std::byte>) override {}
  void read(Handle, Index, std::span<std::byte>) override { finish(); }

  Handle build(const std::string& /*source*/) override { return this; }
  std::vector<std::byte> binary_of(Handle /*program*/) override { return {}; }
  Handle restore(std::span<const std::byte> /*binary*/) override { return nullptr; }
  void launch(Handle, std::span<const Handle>, std::span<const std::int32_t>, Index,
              Index) override {}

  void flush() override {}
  void finish() override {
    if (is_lost) fail(ErrorCode::Fail, "The context is gone.");
  }

  bool is_full = false;
  bool is_lost = false;
  int allocations = 0;
  int live = 0;
};

class FakeContext : public testing::Test {
 protected:
  FakeDriver* driver = new FakeDriver;
  std::shared_ptr<Context> context =
      std::make_shared<Context>(std::unique_ptr<Driver>(driver), Context::Settings{});
};

TEST_F(FakeContext, ReusesBuffersAndFreesWhatIsTooMuchToKeep) {
  for (int i = 0; i < 5; ++i) context->allocate(1000);
  EXPECT_EQ(driver->allocations, 1);

  context->allocate(Index{1} << 29);
  EXPECT_EQ(driver->live, 1);
}

TEST_F(FakeContext, KnowsNoAddressOfMemoryThatWasLetGoOf) {
  const std::byte* const address = context->allocate(16).get();
  const auto again = context->allocate(16);
  EXPECT_THAT([&] { locate(address); }, ThrowsMessage<Error>(HasSubstr("may have been freed")));
}

TEST_F(FakeContext, GoesOnAfterAFailedAllocation) {
  driver->is_full = true;
  EXPECT_THAT([&] { context->allocate(16); }, ThrowsMessage<Error>(HasSubstr("exhausted")));
  driver->is_full = false;
  EXPECT_EQ(locate(context->allocate(16).get()).size, 16);
}

TEST_F(FakeContext, RefusesAllWorkOnceAWaitHasFailed) {
  const auto memory = context->allocate(16);
  std::array<std::byte, 16> bytes{};
  driver->is_lost = true;
  EXPECT_THROW(context->read(memory.get(), bytes), Error);

  driver->is_lost = false;
  EXPECT_FALSE(context->is_usable());
  EXPECT_THAT([&] { context->read(memory.get(), bytes); },
              ThrowsMessage<Error>(HasSubstr("Load the model again. The context is gone.")));
}

class RealContext : public testing::TestWithParam<Api> {
 protected:
  void SetUp() override {
    try {
      context = std::make_shared<Context>(GetParam() == Api::Gles ? open_gles(0) : open_opencl(0),
                                          Context::Settings{});
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    memory = context->upload(std::as_bytes(std::span(kValues)));
  }

  void map(std::string_view expression, void* output) const {
    map_floats(*context, Walk({4}, {{1}, {1}}), Launch{}, "", expression,
               std::array<void*, 1>{memory.get()}, output);
  }

  static constexpr std::array kValues{1.0F, 2.0F, 3.0F, 4.0F};
  std::shared_ptr<Context> context;
  std::shared_ptr<std::byte> memory;
};

TEST_P(RealContext, GivesTheLogOfAFailedBuildAndGoesOn) {
  EXPECT_THAT(
      [&] { map("x0 + nonesuch", memory.get()); },
      ThrowsMessage<Error>(testing::AllOf(HasSubstr("failed to build"), HasSubstr("nonesuch"))));

  map("x0 + x0", memory.get());
  std::array<float, 4> doubled{};
  context->read(memory.get(), std::as_writable_bytes(std::span(doubled)));
  EXPECT_THAT(doubled, testing::ElementsAre(2, 4, 6, 8));
}

TEST_P(RealContext, TunesAwayCandidatesThatAreWrongOrFailOrWriteNothing) {
  const auto run = [&](const Choice& choice, void* output) {
    constexpr std::string_view kExpressions[] = {"x0 + x0", "x0 * x0", "nonesuch"};
    if (choice[0] < 3) map(kExpressions[choice[0]], output);
  };
  const auto output = context->allocate(sizeof(kValues));
  TuningResult found;
  Tuner tuner(  // NOLINT(misc-const-correctness): the context has it search
      *context, [&](const TuningResult& result) { found = result; });
  run_tuned(*context, {"doubling", {{0}, {1}, {2}, {3}}, run, output.get(), 4});

  EXPECT_EQ(found.rejected, 3);
  EXPECT_EQ(context->choices.at("doubling"), Choice{0});
}

INSTANTIATE_TEST_SUITE_P(EachApi, RealContext, testing::Values(Api::OpenCl, Api::Gles));

}  // namespace
}  // namespace redshank::gpu
