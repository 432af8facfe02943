// Execution providers and their devices. There is one of each, and it is always in use.

#include <array>

#include "ort/key_values.h"
#include "ort/served.h"

namespace redshank::ort {

struct OrtHardwareDevice {};
struct OrtEpDevice {};

namespace {

constexpr const char* kProvider = "CPUExecutionProvider";
constexpr std::array kProviders{kProvider};

constexpr OrtHardwareDevice kCpu;
constexpr OrtEpDevice kDevice;
constexpr std::array kDevices{&kDevice};

const OrtKeyValuePairs* no_entries() {
  static const OrtKeyValuePairs none;
  return &none;
}

}  // namespace

void GetAvailableProviders(char**& names, int& count) {
  names = const_cast<char**>(kProviders.data());
  count = kProviders.size();
}

void ReleaseAvailableProviders(char** /*names*/, int /*count*/) {}

void SessionOptionsAppendExecutionProvider(OrtSessionOptions& /*options*/, std::string_view name,
                                           const char* const* /*keys*/,
                                           const char* const* /*values*/, std::size_t /*count*/) {
  if (name != "CPU" && name != kProvider) {
    fail(ErrorCode::InvalidArgument,
         "SessionOptionsAppendExecutionProvider cannot add '{}': Redshank has only {}.", name,
         kProvider);
  }
}

void GetEpDevices(const OrtEnv& /*environment*/, const OrtEpDevice* const*& devices,
                  std::size_t& count) {
  devices = kDevices.data();
  count = kDevices.size();
}

const char* EpDevice_EpName(const OrtEpDevice&) { return kProvider; }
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
