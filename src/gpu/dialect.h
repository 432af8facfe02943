// One source for both APIs.
//
// Kernels are written in what OpenCL C and GLSL ES have in common: no pointers, no implicit
// conversions and no pasting of tokens. A prelude for each API has macros for the rest. Since GLSL
// cannot pass a buffer to a function, and OpenCL has no global one, only a kernel's body touches
// memory, through macros that are written here for each launch's operands. A kernel has this form:
//
//   functions
//   KERNEL
//   SHARED declarations
//   BEGIN
//     the body, which sees the parameters
//   END
#pragma once

#include <string>

#include "gpu/driver.h"
#include "gpu/launch.h"

namespace redshank::gpu {

/// The code of a fault that says that the device cut a loop short. Kernels report others above
/// zero.
inline constexpr std::int32_t kLoopsCut = -1;

/// The whole program of a launch that has been completed by a context.
std::string program_source(const Description& device, const Launch& launch);

}  // namespace redshank::gpu
