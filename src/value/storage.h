#pragma once

#include <cstddef>
#include <memory>

#include "base/budget.h"
#include "base/buffer.h"
#include "base/mapped_file.h"
#include "value/object.h"

namespace redshank {

/// The memory behind tensors: Redshank's own, part of a mapped file, or the caller's.
class Storage : public Object {
 public:
  static constexpr ObjectKind kKind = ObjectKind::Storage;

  /// Uninitialised memory. If it is large, it comes from `pool` and goes back there.
  static Ref<Storage> allocate(std::size_t size, const std::shared_ptr<BufferPool>& pool = {});
  static Ref<Storage> map(std::shared_ptr<const MappedFile> file);
  static Ref<Storage> borrow(std::shared_ptr<const void> owner);

  Storage() noexcept : Object(kKind) {}
  ~Storage();

  /// The memory, if it is Redshank's own, and otherwise null.
  [[nodiscard]] std::byte* owned() const { return owned_; }
  [[nodiscard]] std::size_t owned_size() const { return owned_size_; }

  /// The file, if it is mapped.
  [[nodiscard]] const MappedFile* file() const { return file_; }

  /// Where the strings in owned memory keep their characters, once they have their own.
  std::unique_ptr<char[]> characters;

  // For the owned memory and for the characters, until they are handed to a session's caller.
  Charge charge;
  Charge characters_charge;

 private:
  std::byte* owned_ = nullptr;
  std::size_t owned_size_ = 0;
  Buffer buffer_;
  std::weak_ptr<BufferPool> pool_;
  const MappedFile* file_ = nullptr;
  std::shared_ptr<const void> owner_;
};

}  // namespace redshank
