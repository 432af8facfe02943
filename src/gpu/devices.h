// The devices that the process has open.
#pragma once

#include <memory>

#include "gpu/context.h"

namespace redshank::gpu {

/// A device stays open for good, so sessions share its programs and can pass tensors to each other.
/// One that has been lost is opened again. If there is no such device, the error says why.
std::shared_ptr<Context> open_device(Api api, Index number);

/// The device of an application's OpenCL queue, which stays open for as long as anything uses it.
std::shared_ptr<Context> open_queue(void* queue);

}  // namespace redshank::gpu
