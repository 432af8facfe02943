// Every LeafMutex stands for one of a fixed set of real ones, which a fork can lock in turn.

#include "base/leaf_mutex.h"

#include <array>
#include <cstdint>
#include <mutex>

#include "base/buffer.h"
#include "base/system.h"

namespace redshank {
namespace {

struct alignas(kCacheLine) Stripe {
  std::mutex mutex;
};

// A prime, so that aligned addresses spread over all of them.
std::array<Stripe, 31> stripes;

void lock_all() {
  for (Stripe& stripe : stripes) stripe.mutex.lock();
}

void unlock_all() {
  for (Stripe& stripe : stripes) stripe.mutex.unlock();
}

[[maybe_unused]] const bool kGuardsForks = (system::around_fork(lock_all, unlock_all), true);

std::mutex& stripe_of(const LeafMutex* mutex) {
  return stripes[reinterpret_cast<std::uintptr_t>(mutex) % stripes.size()].mutex;
}

}  // namespace

void LeafMutex::lock() noexcept { stripe_of(this).lock(); }
void LeafMutex::unlock() noexcept { stripe_of(this).unlock(); }

}  // namespace redshank
