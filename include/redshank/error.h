#pragma once

#include <stdexcept>
#include <string>

#include "redshank/export.h"

namespace redshank {

/// The kinds of failure. Their numbers are those of ONNX Runtime's status codes.
enum class ErrorCode {
  Fail = 1,
  InvalidArgument = 2,
  NoSuchFile = 3,
  RuntimeException = 6,
  InvalidProtobuf = 7,
  NotImplemented = 9,
  InvalidGraph = 10,
};

/// What Redshank throws. Running out of memory is std::bad_alloc.
class REDSHANK_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace redshank
