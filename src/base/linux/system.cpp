#include "base/system.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <limits>
#include <thread>

#include "base/linux/quota.h"
#include "base/linux/topology.h"
#include "base/made_once.h"
#include "base/processors.h"
#include "base/refusal.h"

namespace redshank::system {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

std::size_t whole_pages(std::size_t size) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (size + page - 1) / page * page;
}

}  // namespace

void* allocate_pages(std::size_t size) {
  if (size > std::numeric_limits<std::size_t>::max() / 2) throw Refusal(size);
  size = whole_pages(size);
  const std::size_t slack = size >= kHugePage ? kHugePage : 0;

  void* const mapped =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw Refusal(size);
  if (slack == 0) return mapped;

  // Only aligned ranges can be huge pages, so trim the mapping to start on one.
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePage;
  std::byte* const start = static_cast<std::byte*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  munmap(start + size, slack - before);
  madvise(start, size, MADV_HUGEPAGE);
  return start;
}

void free_pages(void* pages, std::size_t size) noexcept { munmap(pages, size); }

std::uint64_t memory_and_swap() {
  struct sysinfo machine{};
  sysinfo(&machine);
  return (std::uint64_t{machine.totalram} + machine.totalswap) * machine.mem_unit;
}

void trim_heap() noexcept {
#ifdef __BIONIC__
  mallopt(M_PURGE, 0);
#else
  malloc_trim(0);
#endif
}

int available_cores() {
  int cores = Affinity::current().cores();
  if (cores == 0) cores = static_cast<int>(std::thread::hardware_concurrency());
  const double usable = std::min<double>(cores, processor_quota().value_or(cores));
  return std::max(static_cast<int>(std::ceil(usable)), 1);
}

void leave_signals_to_other_threads() {
  sigset_t blocked;
  sigfillset(&blocked);
  // These are about the thread itself.
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF})
    sigdelset(&blocked, number);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
}

std::size_t level2_cache_size() {
  return made_once([] {
    if (const std::optional<std::size_t> share = level2_share()) return *share;

    // A sandbox may show no caches in /sys. On x86-64, the C library asks the processor itself.
    const long reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
    return reported > 0 ? static_cast<std::size_t>(reported) : kCommonLevel2Size;
  });
}

void after_fork(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

void around_fork(void (*before)(), void (*after)()) { pthread_atfork(before, after, after); }

}  // namespace redshank::system
