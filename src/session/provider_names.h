// What each provider is called, in ONNX Runtime's several ways.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "redshank/device.h"

namespace redshank {

struct ProviderNames {
  const char* provider;
  std::string_view brief;  // as the C ABI appends it, and as it names the provider's memory
  std::string_view kind;   // of its devices
};

inline constexpr std::array kProviderNames{ProviderNames{kCpuProvider, "CPU", "cpu"},
                                           ProviderNames{kOpenClProvider, "OpenCL", "opencl"},
                                           ProviderNames{kGlesProvider, "GLES", "gles"}};

inline const ProviderNames& names_of_kind(std::string_view kind) {
  return *std::ranges::find(kProviderNames, kind, &ProviderNames::kind);
}

}  // namespace redshank
