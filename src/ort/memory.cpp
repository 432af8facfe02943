#include "ort/memory.h"

#include <limits>
#include <new>

#include "base/made_once.h"
#include "ort/device_memory.h"
#include "ort/key_values.h"
#include "ort/served.h"
#include "ort/session.h"
#include "ort/status.h"

namespace redshank::ort {
namespace {

/// What ONNX Runtime aligns to, and so what clients may count on.
constexpr std::align_val_t kAlignment{64};

void* allocate_aligned(OrtAllocator* /*self*/, std::size_t size) {
  // Rounding a size up to the alignment must not wrap.
  if (size == 0 || size > std::numeric_limits<std::size_t>::max() / 2) return nullptr;
  return ::operator new(size, kAlignment, std::nothrow);
}

struct CpuAllocator : OrtAllocator {
  explicit CpuAllocator(OrtMemoryInfo description)
      : OrtAllocator{
            .version = kApiVersion,
            .Alloc = allocate_aligned,
            .Free = [](OrtAllocator*, void* memory) { ::operator delete(memory, kAlignment); },
            .Info =
                [](const OrtAllocator* self) {
                  return &static_cast<const CpuAllocator*>(self)->info;
                },
            .Reserve = allocate_aligned},
        info(std::move(description)) {}

  OrtMemoryInfo info;
};

}  // namespace

OrtAllocator& default_allocator() {
  // Never destroyed, as clients free their names from static destructors.
  return made_once([] { return CpuAllocator(OrtMemoryInfo{}); });
}

OrtAllocator* make_allocator(const OrtMemoryInfo& memory) {
  check_is_on_cpu(memory);
  return new CpuAllocator(memory);
}

const OrtMemoryInfo& cpu_memory() { return memory_of(default_allocator()); }

const OrtMemoryInfo& memory_of(const OrtAllocator& allocator) {
  const OrtMemoryInfo* const described = allocator.Info(&allocator);
  return described != nullptr ? *described : cpu_memory();
}

void check_is_on_cpu(const OrtMemoryInfo& memory) {
  if (memory.device_type != OrtMemoryInfoDeviceType_CPU &&
      memory.device_memory_type != OrtDeviceMemoryType_HOST_ACCESSIBLE) {
    fail(ErrorCode::InvalidArgument,
         "Redshank needs the CPU's memory for this, and cannot use '{}' memory.", memory.name);
  }
}

bool is_ours(const OrtAllocator& allocator) { return allocator.Alloc == allocate_aligned; }

void* allocate_bytes(OrtAllocator& allocator, std::size_t size) {
  if (size == 0) return nullptr;
  void* const memory = allocator.Alloc(&allocator, size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

Allocation<char> copy_string(OrtAllocator& allocator, std::string_view string) {
  Allocation<char> copy = allocate<char>(allocator, string.size() + 1);
  copy[string.copy(copy.get(), string.size())] = '\0';
  return copy;
}

char** copy_strings(OrtAllocator& allocator, const std::vector<std::string_view>& strings) {
  std::vector<Allocation<char>> copies;
  copies.reserve(strings.size());
  for (const std::string_view string : strings) copies.push_back(copy_string(allocator, string));

  char** const array = allocate<char*>(allocator, copies.size()).release();
  for (std::size_t i = 0; i < copies.size(); ++i) array[i] = copies[i].release();
  return array;
}

void CreateMemoryInfo(std::string_view name, OrtAllocatorType allocator_type, int id,
                      OrtMemType memory_type, OrtMemoryInfo*& out) {
  out = new OrtMemoryInfo{
      .name = std::string(name),
      .allocator_type = allocator_type,
      .memory_type = memory_type,
      .device_type = name == "Cpu" ? OrtMemoryInfoDeviceType_CPU : OrtMemoryInfoDeviceType_GPU,
      .device_memory_type = name.ends_with("Pinned") ? OrtDeviceMemoryType_HOST_ACCESSIBLE
                                                     : OrtDeviceMemoryType_DEFAULT,
      .id = id};
}

void CreateCpuMemoryInfo(OrtAllocatorType allocator_type, OrtMemType memory_type,
                         OrtMemoryInfo*& out) {
  CreateMemoryInfo("Cpu", allocator_type, 0, memory_type, out);
}

void CreateMemoryInfo_V2(std::string_view name, OrtMemoryInfoDeviceType device_type,
                         std::uint32_t vendor, std::int32_t id, OrtDeviceMemoryType memory_type,
                         std::size_t /*alignment*/, OrtAllocatorType allocator_type,
                         OrtMemoryInfo*& out) {
  out = new OrtMemoryInfo{.name = std::string(name),
                          .allocator_type = allocator_type,
                          .memory_type = memory_type == OrtDeviceMemoryType_DEFAULT
                                             ? OrtMemTypeDefault
                                             : OrtMemTypeCPUOutput,
                          .device_type = device_type,
                          .device_memory_type = memory_type,
                          .vendor = vendor,
                          .id = id};
}

void ReleaseMemoryInfo(OrtMemoryInfo* info) { delete info; }

void CompareMemoryInfo(const OrtMemoryInfo& a, const OrtMemoryInfo& b, int& out) {
  out = a == b ? 0 : -1;
}

void MemoryInfoGetName(const OrtMemoryInfo& info, const char*& out) { out = info.name.c_str(); }
void MemoryInfoGetId(const OrtMemoryInfo& info, int& out) { out = info.id; }
void MemoryInfoGetMemType(const OrtMemoryInfo& info, OrtMemType& out) { out = info.memory_type; }
void MemoryInfoGetType(const OrtMemoryInfo& info, OrtAllocatorType& out) {
  out = info.allocator_type;
}
void MemoryInfoGetDeviceType(const OrtMemoryInfo& info, OrtMemoryInfoDeviceType& out) {
  out = info.device_type;
}
OrtDeviceMemoryType MemoryInfoGetDeviceMemType(const OrtMemoryInfo& info) {
  return info.device_memory_type;
}
std::uint32_t MemoryInfoGetVendorId(const OrtMemoryInfo& info) { return info.vendor; }

void GetAllocatorWithDefaultOptions(OrtAllocator*& out) { out = &default_allocator(); }

/// The session's own device serves if it is of that kind, since it may be on the client's queue.
void CreateAllocator(const OrtSession& session, const OrtMemoryInfo& info, OrtAllocator*& out) {
  if (!is_gpu_memory(info)) {
    out = make_allocator(info);
    return;
  }
  const std::optional<Device> own = session.model->engine.device();
  out = make_device_allocator(info,
                              own && memory_of(*own).name == info.name ? *own : device_for(info));
}

void CreateSharedAllocator(OrtEnv& /*environment*/, const OrtEpDevice& /*device*/,
                           OrtDeviceMemoryType /*memory_type*/, OrtAllocatorType /*type*/,
                           const OrtKeyValuePairs* /*options*/, OrtAllocator** out) {
  if (out != nullptr) *out = &default_allocator();
}

void GetSharedAllocator(OrtEnv& /*environment*/, const OrtMemoryInfo& info, OrtAllocator*& out) {
  out = info.device_type == OrtMemoryInfoDeviceType_CPU ? &default_allocator() : nullptr;
}

void ReleaseAllocator(OrtAllocator* allocator) {
  if (allocator == nullptr) return;
  if (device_of(*allocator)) {
    release_device_allocator(allocator);
  } else if (is_ours(*allocator) && allocator != &default_allocator()) {
    delete static_cast<CpuAllocator*>(allocator);
  }
}

void AllocatorAlloc(OrtAllocator& allocator, std::size_t size, void*& out) {
  out = allocate_bytes(allocator, size);
}

void AllocatorFree(OrtAllocator& allocator, void* memory) { allocator.Free(&allocator, memory); }

void AllocatorGetInfo(const OrtAllocator& allocator, const OrtMemoryInfo*& out) {
  out = allocator.Info(&allocator);
}

/// This library's own allocators keep no statistics.
void AllocatorGetStats(const OrtAllocator& allocator, OrtKeyValuePairs*& out) {
  constexpr std::uint32_t kStatisticsSince = 23;
  if (member_since(allocator, kStatisticsSince, &OrtAllocator::GetStats) != nullptr) {
    call_client([&] { return allocator.GetStats(&allocator, &out); });
  } else {
    out = new OrtKeyValuePairs;
  }
}

}  // namespace redshank::ort
