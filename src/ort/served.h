// Declares a C++ function for each served slot. One whose slot returns a status returns nothing,
// and throws instead.
#pragma once

#include <span>
#include <utility>

#include "base/error.h"
#include "ort/api.h"

namespace redshank::ort {

template <typename Signature>
struct InCpp : std::type_identity<Signature> {};
template <typename... Parameters>
struct InCpp<Status(Parameters...)> : std::type_identity<void(Parameters...)> {};

#define REDSHANK_DECLARE_Served(name, ...) InCpp<__VA_ARGS__>::type name;
#define REDSHANK_DECLARE_Ignored(...)
#define REDSHANK_DECLARE_Refused(...)
#define REDSHANK_SLOT(treatment, ...) REDSHANK_DECLARE_##treatment(__VA_ARGS__)
#include "ort/slots.inc"
#undef REDSHANK_SLOT
#undef REDSHANK_DECLARE_Refused
#undef REDSHANK_DECLARE_Ignored
#undef REDSHANK_DECLARE_Served

/// An array of the client's, which may be null only if it is empty. `what` names it in an error.
template <typename T>
std::span<T> array_of(std::string_view what, T* first, std::size_t count) {
  if (first == nullptr && count > 0) {
    fail(ErrorCode::InvalidArgument, "The array of {} is null.", what);
  }
  return {first, count};
}

/// An entry of an array of pointers, which must not be null.
template <typename T>
T* entry_of(std::string_view what, T* const* first, std::size_t index) {
  T* const entry = array_of(what, first, index + 1)[index];
  if (entry == nullptr)
    fail(ErrorCode::InvalidArgument, "Entry {} of the {} is null.", index, what);
  return entry;
}

}  // namespace redshank::ort
