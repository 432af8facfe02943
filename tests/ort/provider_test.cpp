#include "base/scoped_variable.h"
#include "ort/sessions.h"

namespace redshank::ort {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class OrtProviders : public OrtSessions, public testing::WithParamInterface<const char*> {
 protected:
  void append(const char* number) const {
    const char* const key = "device_id";
    check(api().SessionOptionsAppendExecutionProvider(options.get(), GetParam(), &key, &number, 1));
  }

  void forbid_cpu() const {
    check(api().AddSessionConfigEntry(options.get(), "session.disable_cpu_ep_fallback", "1"));
  }

  void copy(const OrtValue* from, OrtValue* to) const {
    check(api().CopyTensors(environment.get(), &from, &to, nullptr, 1));
  }

  ScopedVariable cache{"REDSHANK_CACHE_DIR", (folder / "cache").string()};
  Owned<OrtMemoryInfo> memory = make(api().ReleaseMemoryInfo, api().CreateMemoryInfo, GetParam(),
                                     OrtDeviceAllocator, 0, OrtMemTypeDefault);
};

TEST_P(OrtProviders, FallBackToTheCpuUnlessThatIsForbidden) {
  append("99");
  EXPECT_THAT(elements_of<float>(run(load().get(), x.get()).get()), ElementsAre(11, 12));

  forbid_cpu();
  EXPECT_THAT(failure_to_load(), HasSubstr("ExecutionProvider is not available"));
}

/// Has a session on the device, an allocator of its memory, and a copy of x there.
class OrtDevices : public OrtProviders {
 protected:
  void SetUp() override {
    append("0");
    forbid_cpu();
    if (const std::string failure = failure_to_load(); failure.find("no GPU") != std::string::npos)
      GTEST_SKIP() << failure;

    session = load();
    own = make(api().ReleaseAllocator, api().CreateAllocator, session.get(), memory.get());
    given = make(api().ReleaseValue, api().CreateTensorAsOrtValue, own.get(), shape, 1, kFloat);
    copy(x.get(), given.get());
  }

  const int64_t shape[1] = {2};
  Owned<OrtSession> session{nullptr, api().ReleaseSession};
  Owned<OrtAllocator> own{nullptr, api().ReleaseAllocator};
  Owned<OrtValue> given{nullptr, api().ReleaseValue};
};

TEST_P(OrtDevices, KeepBoundValuesOnTheDevice) {
  const auto borrowed = make(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, memory.get(),
                             data_of<float>(given.get()), 8, shape, 1, kFloat);

  const auto binding = make(api().ReleaseIoBinding, api().CreateIoBinding, session.get());
  check(api().BindInput(binding.get(), "x", borrowed.get()));
  check(api().BindOutputToDevice(binding.get(), "y", memory.get()));
  check(api().RunWithBinding(session.get(), nullptr, binding.get()));
  check(api().SynchronizeBoundOutputs(binding.get()));

  OrtValue** values = nullptr;
  size_t count = 0;
  check(api().GetBoundOutputValues(binding.get(), allocator(), &values, &count));
  const Owned<OrtValue> y(values[0], api().ReleaseValue);
  check(api().AllocatorFree(allocator(), static_cast<void*>(values)));
  const auto* const where = get<const OrtMemoryInfo*>(api().GetTensorMemoryInfo, y.get());
  EXPECT_STREQ(get<const char*>(api().MemoryInfoGetName, where), GetParam());

  copy(y.get(), x.get());
  EXPECT_THAT(elements_of<float>(x.get()), ElementsAre(11, 12));
}

TEST_P(OrtDevices, DownloadWhatAContainerIsMadeOf) {
  const auto keys = vector_of<int64_t>(kInt64, {7, 3});
  const OrtValue* const parts[] = {keys.get(), given.get()};
  const auto elements_at = [](const Owned<OrtValue>& container, int index) {
    return elements_of<float>(
        make(api().ReleaseValue, api().GetValue, container.get(), index, allocator()).get());
  };

  const auto map = make(api().ReleaseValue, api().CreateValue, parts, 2, ONNX_TYPE_MAP);
  EXPECT_THAT(elements_at(map, 1), ElementsAre(2, 1));
  const auto sequence =
      make(api().ReleaseValue, api().CreateValue, parts + 1, 1, ONNX_TYPE_SEQUENCE);
  EXPECT_THAT(elements_at(sequence, 0), ElementsAre(1, 2));
}

TEST_P(OrtDevices, AdoptNoPackedElements) {
  constexpr auto kUInt4 = static_cast<ONNXTensorElementDataType>(21);
  OrtValue* refused = nullptr;
  EXPECT_EQ(outcome(api().CreateTensorWithDataAndDeleterAsOrtValue(
                own.get(), data_of<float>(given.get()), 8, shape, 1, kUInt4, &refused)),
            "2: A device's tensor cannot hold uint4.");
}

INSTANTIATE_TEST_SUITE_P(EachApi, OrtProviders, testing::Values("OpenCL", "GLES"));
INSTANTIATE_TEST_SUITE_P(EachApi, OrtDevices, testing::Values("OpenCL", "GLES"));

}  // namespace
}  // namespace redshank::ort
