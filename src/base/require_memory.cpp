#include "base/require_memory.h"

#include <sys/sysinfo.h>

#include "base/budget.h"
#include "base/text.h"

namespace redshank {
namespace {

Index memory_and_swap() {
  struct sysinfo machine{};
  sysinfo(&machine);
  return static_cast<Index>((machine.totalram + machine.totalswap) * machine.mem_unit);
}

}  // namespace

void require_memory(Index count, Index size) {
  static const Index installed = memory_and_swap();
  const Index bytes = checked_multiply(count, size);
  const Charge trial(bytes);
  if (bytes > installed)
    throw OverBudget(text("A step needs {} bytes, but the machine has {}.", bytes, installed));
}

}  // namespace redshank
