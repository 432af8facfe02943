// A GPU's memory, as clients describe and allocate it.
//
// Its OrtMemoryInfo is called "OpenCL" or "GLES", and has the device's number as its id. As with
// CUDA, its pointers are addresses that the client may offset and hand back, but not follow.
#pragma once

#include <optional>

#include "ort/memory.h"
#include "redshank/device.h"

namespace redshank::ort {

bool is_gpu_memory(const OrtMemoryInfo& memory);

/// The device of memory that is_gpu_memory(). Throws if it is absent.
Device device_for(const OrtMemoryInfo& memory);

const OrtMemoryInfo& memory_of(const Device& device);

/// An allocator that the client releases, with release_device_allocator().
OrtAllocator* make_device_allocator(const OrtMemoryInfo& memory, Device device);

/// The device of an allocator that this library made for one.
std::optional<Device> device_of(const OrtAllocator& allocator);
void release_device_allocator(OrtAllocator* allocator);

}  // namespace redshank::ort
