#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/scoped_variable.h"
#include "ort/sessions.h"

namespace redshank::ort {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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

    // As set_value_at_thread_exit(), whose ordering TSan cannot see.
    const auto report = [result = outcome(status)](auto* promise) {
      std::exchange(*promise, {}).set_value(result);
    };
    thread_local const std::unique_ptr<std::promise<std::string>, decltype(report)> at_exit(&done,
                                                                                            report);
  };

  std::future<std::string> finished = context.done.get_future();
  const OrtValue* const inputs[] = {x.get()};
  OrtValue* y = x.get();
  check(api().RunAsync(context.session, nullptr, kInputs, inputs, 1, kOutputs, 1, &y, callback,
                       &context));
  EXPECT_EQ(finished.get(), "ok");
  EXPECT_THAT(elements_of<float>(y), ElementsAre(11, 12));
}

#ifndef _WIN32
TEST_F(OrtSessions, RunAsynchronouslyAndAreReleasedInAForkedChild) {
  std::deque<std::promise<std::string>> outcomes;
  auto session = load();
  const auto run_async = [&] {
    const auto callback = [](void* done, OrtValue**, size_t, OrtStatus* status) {
      static_cast<std::promise<std::string>*>(done)->set_value(outcome(status));
    };
    const OrtValue* const inputs[] = {x.get()};
    OrtValue* y = x.get();
    check(api().RunAsync(session.get(), nullptr, kInputs, inputs, 1, kOutputs, 1, &y, callback,
                         &outcomes.emplace_back()));
    return outcomes.back().get_future().get() == "ok";
  };
  const auto child = [&](bool runs) {
    const bool ran = !runs || run_async();
    session.reset();
    std::_Exit(ran ? 0 : 1);
  };

  ASSERT_TRUE(run_async());
  GTEST_FLAG_SET(death_test_style, "fast");  // a plain fork
  for (const bool runs : {false, true}) EXPECT_EXIT(child(runs), testing::ExitedWithCode(0), "");
}
#endif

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
  const ScopedVariable variable("REDSHANK_TRACE", folder / "trace");
  const std::array sessions{load(), load()};

  std::ifstream trace(folder / "trace");
  EXPECT_EQ(std::count(std::istreambuf_iterator<char>(trace), {}, '\n'), 2);
}

TEST_F(OrtSessions, WriteAnOptimizedModelWithExternalData) {
  check(api().SetOptimizedModelFilePath(options.get(), (folder / "model.onnx").c_str()));
  const std::string prefix = "session.optimized_model_external_initializers_";
  const auto set = [&](const char* key, const char* value) {
    return outcome(api().AddSessionConfigEntry(options.get(), (prefix + key).c_str(), value));
  };
  EXPECT_THAT(set("min_size_in_bytes", "4k"), HasSubstr("must be a size, not '4k'"));
  EXPECT_EQ(set("min_size_in_bytes", "4"), "ok");
  EXPECT_EQ(set("file_name", "data"), "ok");
  const std::vector<float> ones(200, 1);
  ASSERT_EQ(failure_to_load(ModelWriter()
                                .input("x", {2})
                                .weight("w", {2, 100}, ones)
                                .node("MatMul", {"x", "w"}, "y")
                                .output("y")),
            "ok");

  EXPECT_EQ(std::filesystem::file_size(folder / "data"), 800U);
  const auto written = make(api().ReleaseSession, api().CreateSession, environment.get(),
                            (folder / "model.onnx").c_str(), nullptr);
  EXPECT_EQ(elements_of<float>(run(written.get(), x.get()).get()), std::vector<float>(100, 3));
}

TEST_F(OrtSessions, RefuseToWriteTheOrtFormat) {
  check(api().SetOptimizedModelFilePath(options.get(), (folder / "model.ort").c_str()));
  EXPECT_THAT(failure_to_load(), HasSubstr("not ONNX Runtime's .ort format"));
  check(api().SetOptimizedModelFilePath(options.get(), (folder / "model.onnx").c_str()));
  check(api().AddSessionConfigEntry(options.get(), "session.save_model_format", "ORT"));
  EXPECT_THAT(failure_to_load(), HasSubstr("not ONNX Runtime's .ort format"));
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST_F(OrtSessions, DoNotLoadWhileCanceled) {
  check(api().SessionOptionsSetLoadCancellationFlag(options.get(), true));
  EXPECT_EQ(failure_to_load(), "12: The load was canceled by the caller.");
  check(api().SessionOptionsSetLoadCancellationFlag(options.get(), false));
  EXPECT_EQ(failure_to_load(), "ok");
}

/// Starts threads for a session, up to a limit.
struct ThreadSupply {
  static const OrtCustomHandleType* create(void* self, void (*work)(void*), void* argument) {
    auto& [threads, limit] = *static_cast<ThreadSupply*>(self);
    if (threads.size() == limit) return nullptr;
    return reinterpret_cast<OrtCustomHandleType*>(&threads.emplace_back(work, argument));
  }

  static void join(const OrtCustomHandleType* handle) {
    reinterpret_cast<std::thread*>(const_cast<OrtCustomHandleType*>(handle))->join();
  }

  void offer_to(OrtSessionOptions* options) {
    check(api().SetIntraOpNumThreads(options, 3));
    check(api().SessionOptionsSetCustomCreateThreadFn(options, create));
    check(api().SessionOptionsSetCustomJoinThreadFn(options, join));
    check(api().SessionOptionsSetCustomThreadCreationOptions(options, this));
  }

  [[nodiscard]] auto running() const {
    return std::ranges::count_if(threads, &std::thread::joinable);
  }

  std::deque<std::thread> threads;
  std::size_t limit = SIZE_MAX;
};

TEST_F(OrtSessions, TakeEveryThreadFromTheHost) {
  ThreadSupply supply;
  supply.offer_to(options.get());
  auto session = load();
  EXPECT_EQ(supply.running(), 2);

  std::thread::id caller;
  const auto callback = [](void* id, OrtValue**, size_t, OrtStatus*) {
    *static_cast<std::thread::id*>(id) = std::this_thread::get_id();
  };
  const OrtValue* const inputs[] = {x.get()};
  OrtValue* y = x.get();
  check(api().RunAsync(session.get(), nullptr, kInputs, inputs, 1, kOutputs, 1, &y, callback,
                       &caller));
  const std::thread::id newest = supply.threads.back().get_id();
  session.reset();
  EXPECT_EQ(caller, newest);
  EXPECT_EQ(supply.running(), 0);
}

TEST_F(OrtSessions, ReportAHostThatCannotSupplyThreads) {
  ThreadSupply supply{{}, 1};
  supply.offer_to(options.get());
  EXPECT_EQ(failure_to_load(), "1: The function that creates threads gave none.");
  EXPECT_EQ(supply.running(), 0);

  check(api().SessionOptionsSetCustomJoinThreadFn(options.get(), nullptr));
  EXPECT_THAT(failure_to_load(), HasSubstr("none to join them"));
}

/// A sparse matrix of shape (2,2), which has yet to be filled.
Owned<OrtValue> sparse_matrix(ONNXTensorElementDataType type) {
  const int64_t shape[] = {2, 2};
  return make(api().ReleaseValue, api().CreateSparseTensorAsOrtValue, allocator(), shape, 2, type);
}

/// Gives a sparse tensor two values.
std::string fill(OrtValue* matrix, const void* values, const std::vector<int64_t>& indices) {
  const int64_t count = 2;
  return outcome(api().FillSparseTensorCoo(matrix, allocator()->Info(allocator()), &count, 1,
                                           values, indices.data(), indices.size()));
}

TEST_F(OrtSessions, MultiplyASparseInputOnceItIsFilled) {
  const auto session = load(ModelWriter()
                                .typed_input("x", ElementType::Float32, {{Container::Kind::Sparse}})
                                .weight("w", {2, 1}, {1, 10})
                                .opset("com.microsoft")
                                .node_of("com.microsoft", "SparseToDenseMatMul", {"x", "w"}, {"y"})
                                .output("y"));
  const auto matrix = sparse_matrix(kFloat);
  EXPECT_THAT([&] { run(session.get(), matrix.get()); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("has not been given indices")));

  const float values[] = {5, 7};
  EXPECT_THAT(fill(matrix.get(), values, {0, 1, 1}), HasSubstr("must be (2) or (2,2), not (3)"));
  EXPECT_EQ(fill(matrix.get(), nullptr, {1, 2}), "2: The array of values is null.");
  EXPECT_THAT(outcome(api().UseCooIndices(matrix.get(), nullptr, 0)), HasSubstr("must be filled"));
  EXPECT_EQ(fill(matrix.get(), values, {0, 1, 1, 0}), "ok");
  EXPECT_THAT(fill(matrix.get(), values, {1, 2}), HasSubstr("has yet to be given indices"));
  EXPECT_THAT(elements_of<float>(run(session.get(), matrix.get()).get()), ElementsAre(50, 7));

  OrtTensorTypeAndShapeInfo* info = nullptr;
  EXPECT_THAT(outcome(api().GetSparseTensorIndicesTypeShape(matrix.get(),
                                                            ORT_SPARSE_CSR_OUTER_INDICES, &info)),
              HasSubstr("has no indices of kind 2"));
}

TEST_F(OrtSessions, GiveASparseOutputOfStringsThatOutlivesItsInput) {
  auto matrix = sparse_matrix(kString);
  const char* const words[] = {"five", "seven"};
  ASSERT_EQ(fill(matrix.get(), static_cast<const void*>(words), {1, 2}), "ok");
  const auto session = load(
      ModelWriter().typed_input("x", ElementType::String, {{Container::Kind::Sparse}}).output("x"));
  const OrtValue* const inputs[] = {matrix.get()};
  const auto y =
      make(api().ReleaseValue, api().Run, session.get(), nullptr, kInputs, inputs, 1, kInputs, 1);
  matrix.reset();

  EXPECT_EQ(get<OrtSparseFormat>(api().GetSparseTensorFormat, y.get()), ORT_SPARSE_COO);
  std::string word(5, ' ');
  check(api().GetStringTensorElement(y.get(), word.size(), 1, word.data()));
  EXPECT_EQ(word, "seven");
}

}  // namespace
}  // namespace redshank::ort
