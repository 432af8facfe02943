#include "value/object.h"

#include "value/function.h"
#include "value/storage.h"
#include "value/tensor.h"
#include "value/tuple.h"

namespace redshank {
namespace {

template <typename T>
void destroy_as(Object* object) {
  T* const whole = static_cast<T*>(object);
  whole->~T();
  ::operator delete(whole);
}

}  // namespace

void Object::destroy() noexcept {
  switch (kind_) {
    case ObjectKind::Storage: destroy_as<Storage>(this); break;
    case ObjectKind::Tensor: destroy_as<TensorObject>(this); break;
    case ObjectKind::Tuple: destroy_as<TupleObject>(this); break;
    case ObjectKind::Function: destroy_as<FunctionObject>(this); break;
  }
}

Value::Value(const Value& other) noexcept : object_(other.object_) {
  if (object_ != nullptr) object_->retain();
}

void Value::release() noexcept { object_->release(); }

bool Value::is_tensor() const noexcept { return Handles::find<TensorObject>(*this) != nullptr; }

Tensor Value::tensor() const {
  if (!is_tensor()) fail(ErrorCode::InvalidArgument, "The value is not a tensor.");
  return Handles::as<Tensor>(*this);
}

}  // namespace redshank
