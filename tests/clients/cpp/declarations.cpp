// Compiles only if Redshank's declarations of the ABI agree with ONNX Runtime's header. The test
// writes the two lists that are included here.

#include <onnxruntime_c_api.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "ort/api.h"

namespace ours = redshank::ort;

/// ONNX Runtime's type for one that is built of ours.
template <typename T>
struct Theirs : std::type_identity<T> {};
template <typename T>
using TheirType = typename Theirs<T>::type;

template <typename T>
struct Theirs<const T> : std::type_identity<const TheirType<T>> {};
template <typename T>
struct Theirs<T*> : std::type_identity<TheirType<T>*> {};
template <typename Result, typename... Parameters>
struct Theirs<Result(Parameters...)>
    : std::type_identity<TheirType<Result>(TheirType<Parameters>...)> {};

#define TYPE(name) \
  template <>      \
  struct Theirs<ours::name> : std::type_identity<::name> {};
#define ENUM(name) TYPE(name) static_assert(sizeof(ours::name) == sizeof(::name));
#define VALUE(name) static_assert(int{ours::name} == int{::name});
#include "types.inc"

// Their functions are noexcept, and so convert to ours. Any other difference is an error.
#define MEMBER(type, name)                                             \
  static_assert(offsetof(ours::type, name) == offsetof(::type, name)); \
  static_assert(sizeof(ours::type::name) == sizeof(::type::name));     \
  static_assert(                                                       \
      std::is_convertible_v<decltype(::type::name), TheirType<decltype(ours::type::name)>>);
#include "members.inc"

static_assert(sizeof(ours::OrtApi) > sizeof(::OrtApi));
static_assert(sizeof(ours::OrtApiBase) == sizeof(::OrtApiBase));
static_assert(sizeof(ours::OrtAllocator) >= sizeof(::OrtAllocator));
static_assert(sizeof(ours::OrtCustomOp) == sizeof(::OrtCustomOp));
static_assert(std::is_same_v<TheirType<ours::RegisterCustomOpsFn>, ::RegisterCustomOpsFn>);
static_assert(sizeof(ours::OrtEnvCreationOptions) == sizeof(::OrtEnvCreationOptions));

// The numbers that src/ort/elements.cpp counts on.
static_assert(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1 == 23);
static_assert(ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2 == 24);
static_assert(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2 == 25);
