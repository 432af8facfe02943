#include "ops/seeds.h"

#include <mutex>
#include <optional>
#include <random>

#include "base/leaf_mutex.h"

namespace redshank::ops {
namespace {

LeafMutex mutex;
std::optional<std::mt19937_64> generator;

}  // namespace

std::uint64_t next_default_seed() {
  if (const std::scoped_lock lock(mutex); generator) return (*generator)();
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

void set_default_seed(std::uint64_t seed) {
  const std::scoped_lock lock(mutex);
  generator.emplace(seed);
}

}  // namespace redshank::ops
