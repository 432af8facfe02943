#pragma once

#include <new>
#include <string>
#include <typeinfo>

#include "redshank/error.h"

namespace redshank {

/// A failed allocation, with ONNX Runtime's code and phrase for one. Redshank's own subclasses of
/// std::bad_alloc tell the cause in a sentence.
inline Error as_error(const std::bad_alloc& failure) {
  const bool is_plain = typeid(failure) == typeid(std::bad_alloc) ||
                        typeid(failure) == typeid(std::bad_array_new_length);
  return {ErrorCode::Fail, std::string("Failed to allocate memory. ") +
                               (is_plain ? "The system has no more to give." : failure.what())};
}

}  // namespace redshank
