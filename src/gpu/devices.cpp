#include "gpu/devices.h"

#include <algorithm>
#include <map>

#include "base/abandonable_mutex.h"
#include "base/made_once.h"
#include "base/number_from.h"
#include "base/process.h"
#include "gpu/images.h"

namespace redshank::gpu {
namespace {

struct Devices {
  AbandonableMutex mutex;
  int process = 0;  // that has loaded drivers
  std::map<std::string, std::weak_ptr<Context>> open;
  std::vector<std::shared_ptr<Context>> kept;
};

/// Reads REDSHANK_GPU_LIMITS, which makes a device pass for a smaller one.
Limits parse_limits(std::string_view list) {
  constexpr std::pair<std::string_view, Index Limits::*> kNames[] = {
      {"threads=", &Limits::threads},
      {"local_bytes=", &Limits::local_bytes},
      {"buffers=", &Limits::buffers},
      {"buffer_bytes=", &Limits::buffer_bytes},
      {"memory_bytes=", &Limits::memory_bytes}};

  Limits limits;
  for (std::size_t start = 0; start < list.size();) {
    const std::string_view entry = list.substr(start, list.find(',', start) - start);
    const auto read = [&](const auto& known) {
      if (!entry.starts_with(known.first)) return false;
      limits.*known.second = number_from<Index>(entry.substr(known.first.size())).value_or(0);
      return limits.*known.second > 0;
    };
    if (std::ranges::none_of(kNames, read)) {
      fail(ErrorCode::InvalidArgument,
           "REDSHANK_GPU_LIMITS has '{}', but takes positive numbers for threads, local_bytes, "
           "buffers, buffer_bytes and memory_bytes, as in 'threads=128,buffers=8'.",
           entry);
    }
    start += entry.size() + 1;
  }
  return limits;
}

std::shared_ptr<Context> open(const std::string& name, bool is_kept,
                              const std::function<std::unique_ptr<Driver>()>& open_driver) {
  const std::string limits = system::environment_variable("REDSHANK_GPU_LIMITS").value_or("");
  const Context::Settings settings{cache_root(), parse_limits(limits)};
  const std::string key = text("{} {} {}", name, limits, settings.cache_root.string());

  Devices& devices = made_once([] { return Devices(); });
  const std::scoped_lock lock(devices.mutex);
  if (devices.process != 0 && devices.process != system::process_id())
    fail(ErrorCode::Fail,
         "The process was forked after a driver was loaded. Spawn it, or fork first.");

  std::shared_ptr<Context> context = devices.open[key].lock();
  if (context && context->is_usable()) return context;
  std::erase(devices.kept, context);

  devices.process = system::process_id();
  context = make_context(open_driver(), settings);
  devices.open[key] = context;
  if (is_kept) devices.kept.push_back(context);
  return context;
}

}  // namespace

std::shared_ptr<Context> open_device(Api api, Index number) {
  return open(text("{} {}", static_cast<int>(api), number), true,
              [&] { return api == Api::Gles ? open_gles(number) : open_opencl(number); });
}

std::shared_ptr<Context> open_queue(void* queue) {
  return open(text("{}", queue), false, [&] { return open_opencl_queue(queue); });
}

}  // namespace redshank::gpu
