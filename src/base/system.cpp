#include "base/system.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <new>
#include <set>
#include <string>
#include <thread>

#include "base/text.h"

namespace redshank::system {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

std::size_t whole_pages(std::size_t size) {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (size + page - 1) / page * page;
}

int cores_in_affinity_mask() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }

  // A core is known by the first of its hardware threads.
  std::set<int> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask) == 0) continue;
    std::ifstream siblings(
        text("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    int first = 0;
    cores.insert(siblings >> first ? first : cpu);
  }
  return static_cast<int>(cores.size());
}

/// The tightest processor quota on this process's control group and those above it.
double cores_in_quota() {
  double cores = std::numeric_limits<int>::max();
  double quota = 0;
  double period = 0;

  if (std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota && quota > 0 &&
      std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period) {
    cores = quota / period;
  }

  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      if (std::ifstream("/sys/fs/cgroup" / group / "cpu.max") >> quota >> period) {
        cores = std::min(cores, quota / period);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return cores;
}

}  // namespace

void* allocate_pages(std::size_t size) {
  if (size > std::numeric_limits<std::size_t>::max() / 2) throw std::bad_alloc();
  size = whole_pages(size);
  const std::size_t slack = size >= kHugePage ? kHugePage : 0;

  void* const mapped =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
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

int available_cores() {
  static const int cores = std::max(
      1, std::min(cores_in_affinity_mask(), static_cast<int>(std::ceil(cores_in_quota()))));
  return cores;
}

std::size_t level2_cache_size() {
  constexpr std::size_t kCommonSize = std::size_t{512} * 1024;
  static const long reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return reported > 0 ? static_cast<std::size_t>(reported) : kCommonSize;
}

void after_fork(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

void around_fork(void (*before)(), void (*after)()) { pthread_atfork(before, after, after); }

}  // namespace redshank::system
