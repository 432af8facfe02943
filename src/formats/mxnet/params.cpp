#include "formats/mxnet/params.h"

#include <utility>
#include <vector>

#include "formats/foreign/parsing.h"
#include "formats/plain_tensor.h"

namespace redshank::formats::mxnet {
namespace {

constexpr std::uint64_t kListMagic = 0x112;

// An array starts with one of these, or in the oldest files with its rank.
constexpr std::uint32_t kWithWideSizes = 0xF993FAC8;
constexpr std::uint32_t kWithStorageType = 0xF993FAC9;
constexpr std::uint32_t kWithScalars = 0xF993FACA;

constexpr ElementType kTypes[] = {ElementType::Float32, ElementType::Float64, ElementType::Float16,
                                  ElementType::UInt8,   ElementType::Int32,   ElementType::Int8,
                                  ElementType::Int64,   ElementType::Bool};

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    if (size > rest_.size())
      fail(ErrorCode::InvalidProtobuf, "It is truncated. Was its download cut short?");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  template <typename T>
  T take() {
    T value;
    take(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

 private:
  std::string_view rest_;
};

/// Nothing, for an array that was never given a value.
Tensor take_array(Cursor& cursor, const Ref<Storage>& storage) {
  const auto first = cursor.take<std::uint32_t>();
  const bool has_storage_type = first == kWithStorageType || first == kWithScalars;
  const bool has_magic = has_storage_type || first == kWithWideSizes;
  if (has_storage_type && cursor.take<std::int32_t>() != 0)
    fail(ErrorCode::NotImplemented, "It has a sparse array.");

  const std::uint32_t rank = has_magic ? cursor.take<std::uint32_t>() : first;
  if (rank == (first == kWithScalars ? UINT32_MAX : 0)) return {};
  check_rank("", rank);
  std::vector<Index> shape(rank);
  for (Index& size : shape) size = has_magic ? cursor.take<Index>() : cursor.take<std::uint32_t>();

  cursor.take(8);  // the device that it was on
  const auto code = cursor.take<std::uint32_t>();
  if (code >= std::size(kTypes))
    fail(ErrorCode::NotImplemented, "It has elements of MXNet's type {}.", code);
  const ElementType type = kTypes[code];
  return plain_tensor("", type, shape,
                      {storage, cursor.take(count_elements("", type, shape) * size_of(type))});
}

Params read_list(const Source::Region& contents) {
  Cursor cursor(contents.bytes);
  if (cursor.take<std::uint64_t>() != kListMagic)
    fail(ErrorCode::InvalidProtobuf, "It does not begin as they do.");
  cursor.take(8);  // reserved

  std::vector<Tensor> arrays;
  for (auto count = cursor.take<std::uint64_t>(); count > 0; --count)
    arrays.push_back(take_array(cursor, contents.storage));
  if (cursor.take<std::uint64_t>() != arrays.size())
    fail(ErrorCode::InvalidProtobuf, "Its {} arrays have no names.", arrays.size());

  Params params;
  for (Tensor& array : arrays) {
    std::string_view name = cursor.take(cursor.take<std::uint64_t>());
    if (name.starts_with("arg:") || name.starts_with("aux:")) name.remove_prefix(4);
    if (array) params.emplace(name, std::move(array));
  }
  return params;
}

}  // namespace

Params read_params(const File& file) {
  return parsing_weights(file, "MXNet's parameters", [&] { return read_list(file.contents); });
}

}  // namespace redshank::formats::mxnet
