// Execution providers. Only the CPU is listed as a device, since finding a GPU loads its driver.

#include <algorithm>
#include <array>

#include "base/made_once.h"
#include "ort/key_values.h"
#include "ort/memory.h"
#include "ort/served.h"
#include "ort/session.h"
#include "session/provider_names.h"

namespace redshank::ort {

struct OrtHardwareDevice {};
struct OrtEpDevice {};

namespace {

constexpr std::array kProviders{kCpuProvider, kOpenClProvider, kGlesProvider};

constexpr OrtHardwareDevice kCpu;
constexpr OrtEpDevice kDevice;
constexpr std::array kDevices{&kDevice};

const OrtKeyValuePairs* no_entries() {
  return &made_once([] { return OrtKeyValuePairs(); });
}

/// Gives the same answer for each of a session's inputs or outputs.
template <typename T>
void answer_for_each(std::span<const ValueInfo> ports, T answer, T* out, std::size_t count) {
  if (count != ports.size())
    fail(ErrorCode::InvalidArgument, "There is room for {} answers, not {}.", count, ports.size());
  std::ranges::fill(array_of("answers", out, count), answer);
}

}  // namespace

void GetAvailableProviders(char**& names, int& count) {
  names = const_cast<char**>(kProviders.data());
  count = kProviders.size();
}

void ReleaseAvailableProviders(char** /*names*/, int /*count*/) {}

void SessionOptionsAppendExecutionProvider(OrtSessionOptions& options, std::string_view name,
                                           const char* const* keys, const char* const* values,
                                           std::size_t count) {
  const auto* const names = std::ranges::find_if(kProviderNames, [&](const ProviderNames& known) {
    return name == known.provider || name == known.brief;
  });
  if (names == kProviderNames.end()) {
    fail(ErrorCode::InvalidArgument,
         "SessionOptionsAppendExecutionProvider cannot add '{}': Redshank has only {}, {} and {}.",
         name, kCpuProvider, kOpenClProvider, kGlesProvider);
  }

  Provider provider{names->provider};
  for (std::size_t i = 0; i < count; ++i)
    provider.options[entry_of("keys", keys, i)] = entry_of("values", values, i);
  options.engine.providers.push_back(std::move(provider));
}

void GetEpDevices(const OrtEnv& /*environment*/, const OrtEpDevice* const*& devices,
                  std::size_t& count) {
  devices = kDevices.data();
  count = kDevices.size();
}

void GetNumHardwareDevices(const OrtEnv& /*environment*/, std::size_t& out) { out = 1; }

void GetHardwareDevices(const OrtEnv& /*environment*/, const OrtHardwareDevice** out,
                        std::size_t room) {
  if (room == 0) fail(ErrorCode::InvalidArgument, "There is no room for the one device.");
  array_of("devices", out, room).front() = &kCpu;
}

void SessionGetMemoryInfoForInputs(const OrtSession& session, const OrtMemoryInfo** out,
                                   std::size_t count) {
  answer_for_each(session.model->engine.inputs(), &cpu_memory(), out, count);
}

void SessionGetMemoryInfoForOutputs(const OrtSession& session, const OrtMemoryInfo** out,
                                    std::size_t count) {
  answer_for_each(session.model->engine.outputs(), &cpu_memory(), out, count);
}

void SessionGetEpDeviceForInputs(const OrtSession& session, const OrtEpDevice** out,
                                 std::size_t count) {
  answer_for_each(session.model->engine.inputs(), &kDevice, out, count);
}

void SessionGetEpDeviceForOutputs(const OrtSession& session, const OrtEpDevice** out,
                                  std::size_t count) {
  answer_for_each(session.model->engine.outputs(), &kDevice, out, count);
}

/// Null says that the device uses the CPU's memory.
const OrtMemoryInfo* EpDevice_MemoryInfo(const OrtEpDevice&, OrtDeviceMemoryType) {
  return nullptr;
}

const char* EpDevice_EpName(const OrtEpDevice&) { return kCpuProvider; }
const char* EpDevice_EpVendor(const OrtEpDevice&) { return "Redshank"; }
const OrtKeyValuePairs* EpDevice_EpMetadata(const OrtEpDevice&) { return no_entries(); }
const OrtKeyValuePairs* EpDevice_EpOptions(const OrtEpDevice&) { return no_entries(); }
const OrtHardwareDevice* EpDevice_Device(const OrtEpDevice&) { return &kCpu; }

// An empty vendor and numbers of zero say that they are not known.
OrtHardwareDeviceType HardwareDevice_Type(const OrtHardwareDevice&) {
  return OrtHardwareDeviceType_CPU;
}
const char* HardwareDevice_Vendor(const OrtHardwareDevice&) { return ""; }
std::uint32_t HardwareDevice_VendorId(const OrtHardwareDevice&) { return 0; }
std::uint32_t HardwareDevice_DeviceId(const OrtHardwareDevice&) { return 0; }
const OrtKeyValuePairs* HardwareDevice_Metadata(const OrtHardwareDevice&) { return no_entries(); }

}  // namespace redshank::ort
