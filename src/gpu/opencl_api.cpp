#include "gpu/opencl_api.h"

#include "base/library.h"
#include "base/made_once.h"
#include "gpu/driver.h"

namespace redshank::gpu {
namespace {

std::string_view meaning_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device's memory is exhausted";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources, or has been reset";
    case CL_OUT_OF_HOST_MEMORY: return "the host's memory is exhausted";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: return "earlier work has failed";
    case CL_INVALID_CONTEXT: return "the context is lost, or is another";
    case CL_INVALID_COMMAND_QUEUE: return "the queue is lost, or is none";
    case CL_INVALID_MEM_OBJECT: return "that is not a buffer";
    case CL_INVALID_EVENT:
    case CL_INVALID_EVENT_WAIT_LIST: return "that is not an event";
    case CL_INVALID_WORK_GROUP_SIZE: return "the device cannot run a group of that many threads";
    case CL_INVALID_BUFFER_SIZE: return "the device cannot have a buffer of that size";
    default: return "the driver refused";
  }
}

}  // namespace

const OpenClApi& opencl() {
  return made_once([] {
    // An application's handles belong to the library that it is linked to, and tools preload
    // theirs.
    const bool is_linked = system::find_program_symbol("clCreateContext") != nullptr;
    void* const library =
        is_linked ? nullptr : open_any_library({"libOpenCL.so.1", "libOpenCL.so", "OpenCL.dll"});
    const auto find = [&](const char* name) {
      void* const function =
          is_linked ? system::find_program_symbol(name) : system::find_symbol(library, name);
      if (function == nullptr)
        fail(ErrorCode::Fail, "The driver is older than OpenCL 1.2: it has no {}.", name);
      return function;
    };
#define REDSHANK_FIND(name) reinterpret_cast<decltype(&::cl##name)>(find("cl" #name)),
    return OpenClApi{REDSHANK_OPENCL_FUNCTIONS(REDSHANK_FIND)};
#undef REDSHANK_FIND
  });
}

void check_opencl(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS)
    fail(ErrorCode::Fail, "OpenCL failed to {}: {} (error {}).", action, meaning_of(status),
         status);
}

}  // namespace redshank::gpu
