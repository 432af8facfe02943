#include "base/system.h"

#include <malloc.h>

#include <algorithm>

#include "base/made_once.h"
#include "base/processors.h"
#include "base/refusal.h"
#include "base/windows/topology.h"

namespace redshank::system {

// Large pages need a privilege that few accounts have.
void* allocate_pages(std::size_t size) {
  void* const pages = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (pages == nullptr) throw Refusal(size);
  return pages;
}

void free_pages(void* pages, std::size_t /*size*/) noexcept { VirtualFree(pages, 0, MEM_RELEASE); }

std::uint64_t memory_and_swap() {
  MEMORYSTATUSEX machine{};
  machine.dwLength = sizeof machine;
  GlobalMemoryStatusEx(&machine);
  return machine.ullTotalPageFile;  // which includes the memory
}

void trim_heap() noexcept { _heapmin(); }

int available_cores() { return std::max(Affinity::current().cores(), 1); }

std::size_t level2_cache_size() {
  return made_once([] { return level2_share().value_or(kCommonLevel2Size); });
}

// Windows has neither signals nor forks.
void leave_signals_to_other_threads() {}
void after_fork(void (* /*handler*/)()) {}
void around_fork(void (* /*before*/)(), void (* /*after*/)()) {}

}  // namespace redshank::system
