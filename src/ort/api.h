// The tables of functions that make up ONNX Runtime's C ABI.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ort/types.h"

namespace redshank::ort {

/// The release of ONNX Runtime that the library stands in for is 1.kApiVersion.0.
inline constexpr std::uint32_t kApiVersion = 32;

/// In slots.inc, the result of a function that reports failure through an OrtStatus.
struct Status;

/// The C type of a result or a parameter in slots.inc.
template <typename T>
struct InC : std::type_identity<T> {};
template <>
struct InC<Status> : std::type_identity<OrtStatus*> {};
template <typename Char>
struct InC<std::basic_string_view<Char>> : std::type_identity<const Char*> {};
template <typename T>
struct InC<T&> : std::type_identity<T*> {};
template <typename Result, typename... Parameters>
struct InC<Result(Parameters...)>
    : std::type_identity<typename InC<Result>::type (*)(typename InC<Parameters>::type...)> {};

template <typename T>
using CType = typename InC<T>::type;

struct OrtApi {
#define REDSHANK_SLOT(treatment, name, ...) CType<__VA_ARGS__> name;
#include "ort/slots.inc"
#undef REDSHANK_SLOT

  /// Where later releases put their functions. Most functions return a status, so these do.
  std::array<OrtStatus* (*)(), 64> later;
};

struct OrtApiBase {
  const OrtApi* (*GetApi)(std::uint32_t version);
  const char* (*GetVersionString)();
};

const OrtApiBase& api_base() noexcept;

}  // namespace redshank::ort
