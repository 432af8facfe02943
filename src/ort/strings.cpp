// Tensors of strings, dense or sparse. What is read from one has no null characters added.

#include "ort/elements.h"
#include "ort/served.h"
#include "ort/value.h"

namespace redshank::ort {
namespace {

std::span<std::string> strings_of(const OrtValue& value) { return client_strings(value.stored()); }

std::string& string_at(const OrtValue& value, std::size_t index) {
  const std::span<std::string> strings = strings_of(value);
  if (index >= strings.size()) {
    fail(ErrorCode::InvalidArgument, "A tensor of {} strings has none at {}.", strings.size(),
         index);
  }
  return strings[index];
}

char* checked_buffer(void* buffer, std::size_t size, std::size_t needed) {
  if (size < needed) {
    fail(ErrorCode::Fail, "The buffer has {} bytes, but needs {}.", size, needed);
  }
  return array_of("characters", static_cast<char*>(buffer), needed).data();
}

}  // namespace

void FillStringTensor(OrtValue& value, const char* const* given, std::size_t count) {
  const std::span<std::string> strings = strings_of(value);
  if (count != strings.size()) {
    fail(ErrorCode::InvalidArgument, "The tensor holds {} strings, but {} are given.",
         strings.size(), count);
  }
  for (std::size_t i = 0; i < count; ++i) strings[i] = entry_of("strings", given, i);
}

void FillStringTensorElement(OrtValue& value, std::string_view string, std::size_t index) {
  string_at(value, index) = string;
}

void GetResizedStringTensorElementBuffer(OrtValue& value, std::size_t index, std::size_t length,
                                         char*& out) {
  std::string& string = string_at(value, index);
  string.resize(length);
  out = string.data();
}

void GetStringTensorDataLength(const OrtValue& value, std::size_t& out) {
  out = 0;
  for (const std::string& string : strings_of(value)) out += string.size();
}

void GetStringTensorContent(const OrtValue& value, void* buffer, std::size_t size,
                            std::size_t* offsets, std::size_t count) {
  const std::span<std::string> strings = strings_of(value);
  if (count != strings.size()) {
    fail(ErrorCode::Fail, "The tensor holds {} strings, but there is room for {} offsets.",
         strings.size(), count);
  }
  std::size_t length = 0;
  GetStringTensorDataLength(value, length);
  char* const characters = checked_buffer(buffer, size, length);

  const std::span starts = array_of("offsets", offsets, count);
  for (std::size_t i = 0, next = 0; i < count; ++i) {
    starts[i] = next;
    next += strings[i].copy(characters + next, strings[i].size());
  }
}

void GetStringTensorElementLength(const OrtValue& value, std::size_t index, std::size_t& out) {
  out = string_at(value, index).size();
}

void GetStringTensorElement(const OrtValue& value, std::size_t size, std::size_t index,
                            void* buffer) {
  const std::string& string = string_at(value, index);
  string.copy(checked_buffer(buffer, size, string.size()), string.size());
}

}  // namespace redshank::ort
