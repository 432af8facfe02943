#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <nlohmann/json.hpp>

#include "formats/model_writer.h"
#include "ort/client.h"

namespace redshank::ort {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kInputs[] = {"x"};
constexpr const char* kOutputs[] = {"y"};

ModelWriter adding() {
  return ModelWriter()
      .input("x", {-1})
      .weight("w", {1}, {10})
      .node("Add", {"x", "w"}, "y")
      .output("y");
}

Owned<OrtValue> run(OrtSession* session, const OrtValue* input,
                    const OrtRunOptions* options = nullptr) {
  return make(api().ReleaseValue, api().Run, session, options, kInputs, &input, 1, kOutputs, 1);
}

class OrtSessions : public testing::Test {
 protected:
  OrtSessions() { std::filesystem::create_directory(folder); }
  ~OrtSessions() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] Owned<OrtSession> load(const ModelWriter& model = adding()) const {
    const std::string bytes = model.serialize();
    return make(api().ReleaseSession, api().CreateSessionFromArray, environment.get(), bytes.data(),
                bytes.size(), options.get());
  }

  [[nodiscard]] std::string failure_to_load() const {
    try {
      return load() ? "ok" : "null";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  std::filesystem::path folder = testing::TempDir() + "redshank-ort-" + std::to_string(getpid());
  Owned<OrtEnv> environment =
      make(api().ReleaseEnv, api().CreateEnv, ORT_LOGGING_LEVEL_WARNING, "test");
  Owned<OrtSessionOptions> options = make(api().ReleaseSessionOptions, api().CreateSessionOptions);
  Owned<OrtValue> x = vector_of<float>(kFloat, {1, 2});
};

TEST_F(OrtSessions, OutliveTheirEnvironmentAndOptions) {
  auto session = load();
  environment.reset();
  options.reset();
  const auto y = run(session.get(), x.get());
  session.reset();
  EXPECT_THAT(elements_of<float>(y.get()), ElementsAre(11, 12));
}

TEST_F(OrtSessions, LeaveTheOutputsAloneOnFailure) {
  const auto wrong = tensor(kInt64, {2});
  const OrtValue* const inputs[] = {wrong.get()};
  OrtValue* y = nullptr;
  EXPECT_THAT(outcome(api().Run(load().get(), nullptr, kInputs, inputs, 1, kOutputs, 1, &y)),
              HasSubstr("2: Unexpected input data type"));
  EXPECT_EQ(outcome(api().Run(load().get(), nullptr, kInputs, nullptr, 1, kOutputs, 1, &y)),
            "2: The array of inputs is null.");
  EXPECT_EQ(y, nullptr);
}

TEST_F(OrtSessions, CarryPackedElementsThroughTheEngine) {
  // ONNX Runtime's numbers for these, and five elements in each.
  const std::tuple<ElementType, int, std::vector<uint8_t>> cases[] = {
      {ElementType::Int4, 22, {0x8F, 0x21, 0x07}}, {ElementType::UInt2, 24, {0xE4, 0x03}}};
  for (const auto& [type, number, packed] : cases) {
    const auto input = tensor(static_cast<ONNXTensorElementDataType>(number), {5});
    std::ranges::copy(packed, data_of<uint8_t>(input.get()));
    const auto session =
        load(ModelWriter().typed_input("x", type).node("Identity", {"x"}, "y").output("y"));
    EXPECT_EQ(elements_of<uint8_t>(run(session.get(), input.get()).get()), packed);
  }
}

TEST_F(OrtSessions, ReplaceAnInitializerAndThenForgetItsMemory) {
  const auto weight = vector_of<float>(kFloat, {100});
  check(api().AddInitializer(options.get(), "w", weight.get()));
  check(api().AddInitializer(options.get(), "of_another_model", weight.get()));
  const auto session = load();
  *data_of<float>(weight.get()) = 0;
  EXPECT_THAT(elements_of<float>(run(session.get(), x.get()).get()), ElementsAre(101, 102));
}

TEST_F(OrtSessions, RefuseAnInitializerOfAnotherShape) {
  check(api().AddInitializer(options.get(), "w", x.get()));
  EXPECT_THAT(failure_to_load(),
              HasSubstr("'w' of shape (1) cannot be replaced by one that is float32 (2)"));
}

TEST_F(OrtSessions, RefuseAnExternalInitializerThatIsNotInTheModel) {
  const OrtValue* const values[] = {x.get()};
  check(api().AddExternalInitializers(options.get(), kOutputs, values, 1));
  EXPECT_EQ(failure_to_load(), "1: The model has no initializer called 'y' to replace.");
}

TEST_F(OrtSessions, HoldInputsToAnOverriddenSize) {
  check(api().AddFreeDimensionOverrideByName(options.get(), "n", 3));
  EXPECT_THROW(run(load().get(), x.get()), std::runtime_error);
  EXPECT_NO_THROW(run(load().get(), vector_of<float>(kFloat, {1, 2, 3}).get()));
}

TEST_F(OrtSessions, CheckRedshanksOwnConfigEntries) {
  EXPECT_EQ(outcome(api().AddSessionConfigEntry(options.get(), "redshank.winograd", "0")), "ok");
  EXPECT_THAT(outcome(api().AddSessionConfigEntry(options.get(), "redshank.winograd", "no")),
              HasSubstr("must be '0' or '1'"));
  EXPECT_THAT(outcome(api().AddSessionConfigEntry(options.get(), "redshank.vinograd", "0")),
              HasSubstr("no option called"));
}

TEST_F(OrtSessions, MayBeReleasedByTheirOwnCallback) {
  struct Context {
    OrtSession* session;
    std::promise<std::string> done{};
  } context{load().release()};
  const auto callback = [](void* given, OrtValue**, size_t, OrtStatus* status) {
    auto& [session, done] = *static_cast<Context*>(given);
    api().ReleaseSession(session);
    done.set_value_at_thread_exit(outcome(status));
  };

  std::future<std::string> finished = context.done.get_future();
  const OrtValue* const inputs[] = {x.get()};
  OrtValue* y = x.get();
  check(api().RunAsync(context.session, nullptr, kInputs, inputs, 1, kOutputs, 1, &y, callback,
                       &context));
  EXPECT_EQ(finished.get(), "ok");
  EXPECT_THAT(elements_of<float>(y), ElementsAre(11, 12));
}

TEST_F(OrtSessions, WriteTheirProfileWhenReleased) {
  check(api().EnableProfiling(options.get(), (folder / "profile").c_str()));
  run(load().get(), x.get());

  const std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(folder), {});
  ASSERT_EQ(files.size(), 1U);
  const nlohmann::json events = nlohmann::json::parse(std::ifstream(files[0]));
  ASSERT_EQ(events.size(), 3U);
  EXPECT_EQ(events[0]["name"], "session_initialization");
  EXPECT_EQ(events[1]["cat"], "Node");
  EXPECT_THAT(events[1]["name"].get<std::string>(), testing::EndsWith("_0_kernel_time"));
  EXPECT_EQ(events[2]["name"], "model_run");
}

TEST_F(OrtSessions, ReportAProfileThatCannotBeWritten) {
  const auto run_options = make(api().ReleaseRunOptions, api().CreateRunOptions);
  check(api().RunOptionsEnableProfiling(run_options.get(), (folder / "absent/profile").c_str()));
  EXPECT_THAT([&] { run(load().get(), x.get(), run_options.get()); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("Cannot write the profile")));
}

TEST_F(OrtSessions, EachAddALineToTheTrace) {
  setenv("REDSHANK_TRACE", (folder / "trace").c_str(), 1);
  const std::array sessions{load(), load()};
  unsetenv("REDSHANK_TRACE");

  std::ifstream trace(folder / "trace");
  EXPECT_EQ(std::count(std::istreambuf_iterator<char>(trace), {}, '\n'), 2);
}

}  // namespace
}  // namespace redshank::ort
