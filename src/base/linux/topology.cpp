#include "base/linux/topology.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"

namespace redshank::system {
namespace {

namespace fs = std::filesystem;

using Word = std::uintptr_t;

constexpr std::string_view kProcessors = "sys/devices/system/cpu";

struct Range {
  std::size_t first = 0;
  std::size_t last = 0;
};

/// Reads processors that are listed like "0-3,8,10-11".
std::vector<Range> read_list(const fs::path& path) {
  std::ifstream file(path);
  std::vector<Range> ranges;
  for (Range range; file >> range.first;) {
    range.last = range.first;
    if (file.get() == '-' && file >> range.last) file.ignore();
    ranges.push_back(range);
  }
  return ranges;
}

/// It is at least one, as a processor is in every list about itself.
std::size_t count_listed(const fs::path& path) {
  std::size_t count = 0;
  for (const Range range : read_list(path)) count += range.last - range.first + 1;
  return std::max<std::size_t>(count, 1);
}

fs::path folder_of(std::size_t processor, const fs::path& root) {
  return root / kProcessors / text("cpu{}", processor);
}

/// Zero if the kernel knows no size, as when the firmware of an Arm board gives none.
std::size_t level2_share_of(const fs::path& processor) {
  for (int index = 0;; ++index) {
    const fs::path cache = processor / text("cache/index{}", index);
    int level = 0;
    if (!(std::ifstream(cache / "level") >> level)) return 0;

    std::string type;
    if (level == 2) std::ifstream(cache / "type") >> type;
    if (type != "Unified" && type != "Data") continue;

    std::size_t kibibytes = 0;
    std::ifstream(cache / "size") >> kibibytes;
    const std::size_t cores = count_listed(cache / "shared_cpu_list") /
                              count_listed(processor / "topology/thread_siblings_list");
    return kibibytes * 1024 / std::max<std::size_t>(cores, 1);
  }
}

}  // namespace

Affinity::Mask read_mask(int (*query)(pid_t, std::size_t, cpu_set_t*)) {
  // The kernel refuses a mask that has no room for every processor that the machine could have.
  constexpr std::size_t kMostBytes = 64 * sizeof(cpu_set_t);
  Affinity::Mask mask;
  for (std::size_t bytes = sizeof(cpu_set_t); bytes <= kMostBytes; bytes *= 2) {
    mask.resize(bytes / sizeof(Word));
    if (query(0, bytes, reinterpret_cast<cpu_set_t*>(mask.data())) == 0) return mask;
    if (errno != EINVAL) break;
  }
  return {};
}

int count_cores(const Affinity::Mask& mask, const fs::path& root) {
  constexpr std::size_t kBits = std::numeric_limits<Word>::digits;

  // A core is known by the first of its hardware threads.
  std::set<std::size_t> cores;
  for (std::size_t cpu = 0; cpu < mask.size() * kBits; ++cpu) {
    if ((mask[cpu / kBits] >> cpu % kBits & 1U) == 0) continue;
    const auto siblings = read_list(folder_of(cpu, root) / "topology/thread_siblings_list");
    cores.insert(siblings.empty() ? cpu : siblings.front().first);
  }
  return static_cast<int>(cores.size());
}

std::optional<std::size_t> level2_share(const fs::path& root) {
  const std::vector<Range> online = read_list(root / kProcessors / "online");
  if (online.empty()) return std::nullopt;

  const std::size_t share = std::max(level2_share_of(folder_of(online.front().first, root)),
                                     level2_share_of(folder_of(online.back().last, root)));
  return share > 0 ? std::optional(share) : std::nullopt;
}

}  // namespace redshank::system
