#include "session/providers.h"

#include <algorithm>

#include "base/number_from.h"
#include "base/spelling.h"
#include "gpu/backend.h"
#include "gpu/devices.h"
#include "session/own_options.h"

namespace redshank {
namespace {

/// A provider whose name and options have been checked.
struct Choice {
  explicit Choice(const Provider& provider)
      : api(provider.name == kGlesProvider ? gpu::Api::Gles : gpu::Api::OpenCl) {
    if (provider.name != kGlesProvider && provider.name != kOpenClProvider) {
      fail(ErrorCode::InvalidArgument, "No GPU provider is called '{}'. There are {} and {}.",
           provider.name, kOpenClProvider, kGlesProvider);
    }

    std::vector<std::string> keys{"device_id", "float16_storage"};
    if (api == gpu::Api::OpenCl) keys.emplace_back("user_compute_stream");
    for (const auto& [key, value] : provider.options) {
      if (std::ranges::count(keys, key) == 0) {
        fail(ErrorCode::InvalidArgument, "{} has no option called '{}'. It takes {}.",
             provider.name, key, quoted_list(keys));
      }
      if (key == "device_id") number = parse_number<std::uint16_t>(key, value);
      if (key == "float16_storage" && parse_switch(key, value)) floats = FloatStorage::Float16;
      if (key == "user_compute_stream") queue = parse_number<std::uintptr_t>(key, value);
    }
  }

  template <typename T>
  static T parse_number(std::string_view key, std::string_view value) {
    if (const std::optional<T> parsed = number_from<T>(value)) return *parsed;
    fail(ErrorCode::InvalidArgument, "The option '{}' cannot be '{}'. It is a whole number.", key,
         value);
  }

  [[nodiscard]] std::shared_ptr<gpu::Context> open() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return queue != 0 ? gpu::open_queue(reinterpret_cast<void*>(queue))
                      : gpu::open_device(api, number);
  }

  gpu::Api api;
  Index number = 0;
  FloatStorage floats = FloatStorage::Float32;
  std::uintptr_t queue = 0;
};

}  // namespace

std::shared_ptr<gpu::Context> open_provider(const Provider& provider) {
  return Choice(provider).open();
}

std::shared_ptr<runtime::Backend> choose_backend(const SessionOptions& options,
                                                 std::vector<std::string>& warnings) {
  for (const Provider& provider : options.providers) {
    if (provider.name == kCpuProvider) break;
    const Choice choice(provider);
    try {
      return gpu::make_backend(choice.open(), {choice.floats, options.cpu_fallback});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::InvalidArgument) throw;
      warnings.push_back(
          text("{} is not available, and is passed over. {}", provider.name, error.what()));
    }
  }
  if (options.cpu_fallback) return nullptr;
  fail(ErrorCode::Fail, "Fallback to the CPU is disabled, but there is no GPU to run on. {}",
       warnings.empty() ? "None comes before the CPU among the providers." : warnings.back());
}

}  // namespace redshank
