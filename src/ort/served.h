// Declares a C++ function for each served slot. One whose slot returns a status returns nothing,
// and throws instead.
#pragma once

#include <algorithm>
#include <span>
#include <string>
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

/// The item that a client asks for by its index. `what` names one in an error.
template <typename Items>
auto& item_at(std::string_view what, Items& items, std::size_t index) {
  if (index >= items.size())
    fail(ErrorCode::InvalidArgument, "There is no {} {}, of {}.", what, index, items.size());
  return items[index];
}

/// Fills a buffer that has room for `size` items, and sets that to the number that there are. With
/// no buffer, it does only the latter.
template <typename T>
void fill_buffer(std::span<const T> items, T* buffer, std::size_t& size) {
  const std::size_t room = std::exchange(size, items.size());
  if (buffer == nullptr) return;
  if (room < size)
    fail(ErrorCode::InvalidArgument, "The buffer has room for {}, but needs {}.", room, size);
  std::ranges::copy(items, buffer);
}

/// The same for a string and its null character.
inline void fill_buffer(const std::string& string, char* buffer, std::size_t& size) {
  fill_buffer<char>({string.c_str(), string.size() + 1}, buffer, size);
}

}  // namespace redshank::ort
