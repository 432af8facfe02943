#pragma once

#include <atomic>
#include <memory>
#include <type_traits>

namespace redshank {

/// A function's static variable, which is what a lambda returns. It is never destroyed.
///
/// The language's own has other threads wait while one makes it, so a child that is forked at that
/// moment waits for ever. Here threads that arrive together each make one, and all but one of those
/// are dropped.
template <typename Make>
std::invoke_result_t<Make>& made_once(const Make& make) {
  using T = std::invoke_result_t<Make>;
  static constinit std::atomic<T*> kept = nullptr;

  T* found = kept.load(std::memory_order_acquire);
  if (found != nullptr) [[likely]]
    return *found;

  std::unique_ptr<T> made(new T(make()));
  return kept.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
}

}  // namespace redshank
