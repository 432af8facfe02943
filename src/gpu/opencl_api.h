// OpenCL 1.2's functions, from the system's library.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string_view>

namespace redshank::gpu {

#define REDSHANK_OPENCL_FUNCTIONS(X) \
  X(BuildProgram)                    \
  X(CreateBuffer)                    \
  X(CreateCommandQueue)              \
  X(CreateContext)                   \
  X(CreateKernel)                    \
  X(CreateProgramWithBinary)         \
  X(CreateProgramWithSource)         \
  X(EnqueueBarrierWithWaitList)      \
  X(EnqueueMapBuffer)                \
  X(EnqueueMarkerWithWaitList)       \
  X(EnqueueNDRangeKernel)            \
  X(EnqueueReadBuffer)               \
  X(EnqueueUnmapMemObject)           \
  X(EnqueueWriteBuffer)              \
  X(Finish)                          \
  X(Flush)                           \
  X(GetCommandQueueInfo)             \
  X(GetDeviceIDs)                    \
  X(GetDeviceInfo)                   \
  X(GetEventInfo)                    \
  X(GetEventProfilingInfo)           \
  X(GetKernelInfo)                   \
  X(GetMemObjectInfo)                \
  X(GetPlatformIDs)                  \
  X(GetProgramBuildInfo)             \
  X(GetProgramInfo)                  \
  X(ReleaseCommandQueue)             \
  X(ReleaseContext)                  \
  X(ReleaseEvent)                    \
  X(ReleaseKernel)                   \
  X(ReleaseMemObject)                \
  X(ReleaseProgram)                  \
  X(RetainCommandQueue)              \
  X(RetainEvent)                     \
  X(RetainMemObject)                 \
  X(SetKernelArg)

struct OpenClApi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator
#define REDSHANK_MEMBER(name) decltype(&::cl##name) name;
  REDSHANK_OPENCL_FUNCTIONS(REDSHANK_MEMBER)
#undef REDSHANK_MEMBER
};

/// Throws if there is no library.
const OpenClApi& opencl();

/// Throws unless `status` is success. `action` follows "failed to".
void check_opencl(cl_int status, std::string_view action);

}  // namespace redshank::gpu
