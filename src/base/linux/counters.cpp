#include "base/counters.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <iterator>

namespace redshank {
namespace {

struct Event {
  const char* name;
  perf_type_id type;
  std::uint64_t number;
};

constexpr Event kEvents[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
};

std::int64_t read_count(int descriptor) {
  std::int64_t count = 0;
  return read(descriptor, &count, sizeof count) == sizeof count ? count : 0;
}

}  // namespace

Counters::Counters() {
  counters_.reserve(std::size(kEvents));
  for (const Event& event : kEvents) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = event.type;
    attributes.config = event.number;
    attributes.exclude_kernel = 1;
    attributes.exclude_hv = 1;

    const long descriptor =
        syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor >= 0) counters_.push_back({event.name, static_cast<int>(descriptor), 0});
  }
}

Counters::~Counters() {
  for (const Counter& counter : counters_) close(counter.descriptor);
}

void Counters::start() {
  for (Counter& counter : counters_) counter.at_start = read_count(counter.descriptor);
}

std::map<std::string, std::int64_t> Counters::since_start() const {
  std::map<std::string, std::int64_t> counts;
  for (const Counter& counter : counters_)
    counts[counter.name] = read_count(counter.descriptor) - counter.at_start;
  return counts;
}

}  // namespace redshank
