#include "ort/device_memory.h"

#include <map>
#include <mutex>

#include "base/made_once.h"
#include "ort/elements.h"
#include "ort/served.h"
#include "ort/value.h"
#include "session/provider_names.h"

namespace redshank::ort {
namespace {

const ProviderNames* find_gpu(const OrtMemoryInfo& memory) {
  const auto gpus = std::span(kProviderNames).subspan(1);
  const auto found = std::ranges::find(gpus, memory.name, &ProviderNames::brief);
  return found != gpus.end() ? &*found : nullptr;
}

class DeviceAllocator : public OrtAllocator {
 public:
  DeviceAllocator(OrtMemoryInfo description, Device owner)
      : OrtAllocator{.version = kApiVersion,
                     .Alloc = take,
                     .Free = give_back,
                     .Info = describe,
                     .Reserve = take},
        device(std::move(owner)),
        memory_(std::move(description)) {}

  /// Null if it fails.
  static void* take(OrtAllocator* allocator, std::size_t size) {
    auto& self = static_cast<DeviceAllocator&>(*allocator);
    try {
      const Tensor bytes =
          self.device.allocate(ElementType::UInt8, std::array{static_cast<std::int64_t>(size)});
      const std::scoped_lock lock(self.mutex_);
      return self.given_.emplace(bytes.data(), bytes).first->first;
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  Device device;

 private:
  static void give_back(OrtAllocator* allocator, void* address) {
    auto& self = static_cast<DeviceAllocator&>(*allocator);
    const std::scoped_lock lock(self.mutex_);
    self.given_.erase(address);
  }

  static const OrtMemoryInfo* describe(const OrtAllocator* allocator) {
    return &static_cast<const DeviceAllocator*>(allocator)->memory_;
  }

  OrtMemoryInfo memory_;
  std::mutex mutex_;  // A forked child has no use for a device.
  std::map<void*, Tensor> given_;
};

}  // namespace

bool is_gpu_memory(const OrtMemoryInfo& memory) { return find_gpu(memory) != nullptr; }

Device device_for(const OrtMemoryInfo& memory) {
  return Device({find_gpu(memory)->provider, {{"device_id", std::to_string(memory.id)}}});
}

const OrtMemoryInfo& memory_of(const Device& device) {
  const auto described = [](std::string_view kind) {
    return OrtMemoryInfo{.name = std::string(names_of_kind(kind).brief),
                         .device_type = OrtMemoryInfoDeviceType_GPU};
  };
  const auto& both = made_once([&] { return std::array{described("opencl"), described("gles")}; });
  return both[device.kind() == "gles" ? 1 : 0];
}

OrtAllocator* make_device_allocator(const OrtMemoryInfo& memory, Device device) {
  return new DeviceAllocator(memory, std::move(device));
}

std::optional<Device> device_of(const OrtAllocator& allocator) {
  if (allocator.Alloc != DeviceAllocator::take) return std::nullopt;
  return static_cast<const DeviceAllocator&>(allocator).device;
}

void release_device_allocator(OrtAllocator* allocator) {
  delete static_cast<DeviceAllocator*>(allocator);
}

/// There are no streams: a device has one queue, and a copy to the host waits for it.
void CopyTensors(const OrtEnv& /*environment*/, const OrtValue* const* sources,
                 OrtValue* const* targets, OrtSyncStream* /*stream*/, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const Tensor source = entry_of("sources", sources, i)->tensor();
    if (!is_plain(source.type()))
      fail(ErrorCode::InvalidArgument, "CopyTensors cannot copy {}.", to_string(source.type()));
    copy(source, entry_of("targets", targets, i)->tensor());
  }
}

}  // namespace redshank::ort
