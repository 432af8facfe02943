// Descriptions of memory, and allocators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ort/types.h"

namespace redshank::ort {

/// Any device's memory can be described, since clients do so just in case.
struct OrtMemoryInfo {
  std::string name = "Cpu";
  OrtAllocatorType allocator_type = OrtDeviceAllocator;
  OrtMemType memory_type = OrtMemTypeDefault;
  OrtMemoryInfoDeviceType device_type = OrtMemoryInfoDeviceType_CPU;
  OrtDeviceMemoryType device_memory_type = OrtDeviceMemoryType_DEFAULT;
  std::uint32_t vendor = 0;
  int id = 0;

  friend bool operator==(const OrtMemoryInfo&, const OrtMemoryInfo&) = default;
};

const OrtMemoryInfo& cpu_memory();

/// Throws unless the CPU can address the memory.
void check_is_on_cpu(const OrtMemoryInfo& memory);

/// The memory that an allocator gives.
const OrtMemoryInfo& memory_of(const OrtAllocator& allocator);

OrtAllocator& default_allocator();

/// An allocator that the client releases. Throws unless the CPU can address the memory.
OrtAllocator* make_allocator(const OrtMemoryInfo& memory);

/// Whether this library made the allocator, and not the client.
bool is_ours(const OrtAllocator& allocator);

struct GiveBack {
  OrtAllocator* allocator;
  void operator()(void* memory) const { allocator->Free(allocator, memory); }
};

/// An array from an allocator, which is given back unless it is released to the client.
template <typename T>
using Allocation = std::unique_ptr<T[], GiveBack>;

/// Null if the size is zero. Throws if the allocator fails.
void* allocate_bytes(OrtAllocator& allocator, std::size_t size);

template <typename T>
Allocation<T> allocate(OrtAllocator& allocator, std::size_t count) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer
  return {static_cast<T*>(allocate_bytes(allocator, count * sizeof(T))), {&allocator}};
}

/// A copy that ends in a null character.
Allocation<char> copy_string(OrtAllocator& allocator, std::string_view string);

/// An array of such copies, all for the client to free. It is null if there are none.
char** copy_strings(OrtAllocator& allocator, const std::vector<std::string_view>& strings);

}  // namespace redshank::ort
