#include "value/function.h"

#include "base/error.h"

namespace redshank {

bool Value::is_function() const noexcept { return Handles::find<FunctionObject>(*this) != nullptr; }

Function Value::function() const {
  if (!is_function()) fail(ErrorCode::InvalidArgument, "The value is not a function.");
  return Handles::as<Function>(*this);
}

Function Function::of(Callable callable) {
  if (!callable) fail(ErrorCode::InvalidArgument, "A function cannot be made of nothing.");
  return Handles::make<Function>(make_object<FunctionObject>(0, std::move(callable)));
}

Value Function::operator()(std::span<const Value> arguments) const {
  return Handles::get<FunctionObject>(*this).callable(arguments);
}

}  // namespace redshank
