// What a client of the C ABI needs to call it safely.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "ort/entry_points.h"

namespace redshank::ort {

inline constexpr auto kFloat = static_cast<ONNXTensorElementDataType>(1);
inline constexpr auto kInt64 = static_cast<ONNXTensorElementDataType>(7);
inline constexpr auto kString = static_cast<ONNXTensorElementDataType>(8);

inline const OrtApi& api() { return *OrtGetApiBase()->GetApi(kApiVersion); }

/// "CODE: message", or "ok". It releases the status.
inline std::string outcome(OrtStatus* status) {
  if (status == nullptr) return "ok";
  std::string result =
      std::to_string(api().GetErrorCode(status)) + ": " + api().GetErrorMessage(status);
  api().ReleaseStatus(status);
  return result;
}

inline void check(OrtStatus* status) {
  if (status != nullptr) throw std::runtime_error(outcome(status));
}

/// What `function` gives in its last argument.
template <typename Result, typename Function, typename... Arguments>
Result get(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// The same for an object that `release` destroys.
template <typename T, typename Function, typename... Arguments>
Owned<T> make(void (*release)(T*), Function function, Arguments... arguments) {
  return {get<T*>(function, arguments...), release};
}

inline OrtAllocator* allocator() {
  return get<OrtAllocator*>(api().GetAllocatorWithDefaultOptions);
}

inline Owned<OrtValue> tensor(ONNXTensorElementDataType type, const std::vector<int64_t>& shape) {
  return make(api().ReleaseValue, api().CreateTensorAsOrtValue, allocator(), shape.data(),
              shape.size(), type);
}

template <typename T>
T* data_of(OrtValue* value) {
  return static_cast<T*>(get<void*>(api().GetTensorMutableData, value));
}

template <typename T>
Owned<OrtValue> vector_of(ONNXTensorElementDataType type, const std::vector<T>& elements) {
  Owned<OrtValue> value = tensor(type, {std::ssize(elements)});
  std::ranges::copy(elements, data_of<T>(value.get()));
  return value;
}

template <typename T>
std::vector<T> elements_of(OrtValue* value) {
  const T* const first = data_of<T>(value);
  return {first, first + get<size_t>(api().GetTensorSizeInBytes, value) / sizeof(T)};
}

}  // namespace redshank::ort
