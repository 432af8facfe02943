#include "base/require_memory.h"

#include "base/budget.h"
#include "base/made_once.h"
#include "base/system.h"
#include "base/text.h"

namespace redshank {

void require_memory(Index count, Index size) {
  const Index installed = made_once([] { return static_cast<Index>(system::memory_and_swap()); });
  const Index bytes = checked_multiply(count, size);
  const Charge trial(bytes);
  if (bytes > installed)
    throw OverBudget(text("A step needs {} bytes, but the machine has {}.", bytes, installed));
}

}  // namespace redshank
