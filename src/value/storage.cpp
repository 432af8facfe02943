#include "value/storage.h"

#include "base/poison.h"

namespace redshank {
namespace {

// The heap returns what is freed at its top to the system, so a decoder's dozens of outputs of this
// size would be on fresh pages at every token.
constexpr std::size_t kLeastPooled = std::size_t{16} * 1024;

}  // namespace

Ref<Storage> Storage::allocate(std::size_t size, const std::shared_ptr<BufferPool>& pool) {
  Charge charge(size);
  if (size >= (pool ? kLeastPooled : Buffer::kLarge)) {
    Ref<Storage> storage = make_object<Storage>(0);
    storage->buffer_ = pool ? pool->take(size) : Buffer(size);
    storage->pool_ = pool;
    storage->owned_ = storage->buffer_.data();
    storage->owned_size_ = size;
    storage->charge = std::move(charge);
    return storage;
  }

  std::size_t room = size + kCacheLine;
  Ref<Storage> storage = make_object<Storage>(room);
  void* start = in_place_array<std::byte>(storage.get());
  storage->owned_ = static_cast<std::byte*>(std::align(kCacheLine, size, start, room));
  poison(storage->owned_ + size, room - size);
  storage->owned_size_ = size;
  storage->charge = std::move(charge);
  return storage;
}

Ref<Storage> Storage::map(std::shared_ptr<const MappedFile> file) {
  Ref<Storage> storage = make_object<Storage>(0);
  storage->file_ = file.get();
  storage->owner_ = std::move(file);
  return storage;
}

Ref<Storage> Storage::borrow(std::shared_ptr<const void> owner) {
  Ref<Storage> storage = make_object<Storage>(0);
  storage->owner_ = std::move(owner);
  return storage;
}

Storage::~Storage() {
  if (const std::shared_ptr<BufferPool> pool = pool_.lock()) pool->give_back(std::move(buffer_));
}

}  // namespace redshank
