#include "ort/status.h"

#include <exception>
#include <memory>
#include <new>
#include <string>

#include "base/out_of_memory.h"
#include "ort/served.h"

namespace redshank::ort {

struct OrtStatus {
  OrtErrorCode code;
  std::string message;
};

namespace {

/// What is returned when not even a status can be allocated, since null would mean success. The
/// message is short enough to lie within the string.
OrtStatus out_of_memory{ORT_FAIL, "Out of memory."};

OrtStatus* status_of(const std::bad_alloc& failure) noexcept {
  try {
    return CreateStatus(ORT_FAIL, as_error(failure).what());
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

}  // namespace

OrtStatus* current_status() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return CreateStatus(static_cast<OrtErrorCode>(error.code()), error.what());
  } catch (const std::bad_alloc& failure) {
    return status_of(failure);
  } catch (const std::exception& error) {
    return CreateStatus(ORT_RUNTIME_EXCEPTION, error.what());
  } catch (...) {
    return CreateStatus(ORT_FAIL, "An exception of an unknown type was thrown.");
  }
}

void call_client(const std::function<OrtStatus*()>& action) {
  std::unique_ptr<OrtStatus, void (*)(OrtStatus*)> status(nullptr, ReleaseStatus);
  try {
    status.reset(action());
  } catch (const std::exception& error) {
    throw Error(ErrorCode::RuntimeException, error.what());
  }
  if (!status) return;
  throw Error(static_cast<ErrorCode>(status->code != ORT_OK ? status->code : ORT_FAIL),
              status->message);
}

OrtStatus* CreateStatus(OrtErrorCode code, const char* message) {
  try {
    return new OrtStatus{code, message != nullptr ? message : ""};
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

OrtErrorCode GetErrorCode(const OrtStatus* status) {
  return status != nullptr ? status->code : ORT_OK;
}

const char* GetErrorMessage(const OrtStatus* status) {
  return status != nullptr ? status->message.c_str() : "";
}

void ReleaseStatus(OrtStatus* status) {
  if (status != &out_of_memory) delete status;
}

}  // namespace redshank::ort
