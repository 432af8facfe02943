#pragma once

#include <utility>

#include "redshank/function.h"
#include "value/object.h"

namespace redshank {

/// The object behind a Function.
class FunctionObject : public Object {
 public:
  static constexpr ObjectKind kKind = ObjectKind::Function;

  explicit FunctionObject(Function::Callable&& erased) noexcept
      : Object(kKind), callable(std::move(erased)) {}

  Function::Callable callable;
};

}  // namespace redshank
