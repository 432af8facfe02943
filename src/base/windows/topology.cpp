#include "base/windows/topology.h"

#include <algorithm>

namespace redshank::system {
namespace {

using Record = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;

template <typename Visit>
void for_each_record(LOGICAL_PROCESSOR_RELATIONSHIP kind, const Visit& visit) {
  DWORD size = 0;
  GetLogicalProcessorInformationEx(kind, nullptr, &size);
  std::vector<std::byte> records(size);
  if (!GetLogicalProcessorInformationEx(kind, reinterpret_cast<Record*>(records.data()), &size))
    return;

  for (std::size_t offset = 0; offset < size;) {
    const Record& record = *reinterpret_cast<const Record*>(records.data() + offset);
    visit(record);
    offset += record.Size;
  }
}

}  // namespace

std::vector<GROUP_AFFINITY> list_cores() {
  std::vector<GROUP_AFFINITY> cores;
  for_each_record(RelationProcessorCore,
                  [&](const Record& record) { cores.push_back(record.Processor.GroupMask[0]); });
  return cores;
}

std::optional<std::size_t> level2_share() {
  const std::vector<GROUP_AFFINITY> cores = list_cores();
  std::size_t largest = 0;
  for_each_record(RelationCache, [&](const Record& record) {
    const CACHE_RELATIONSHIP& cache = record.Cache;
    if (cache.Level != 2 || cache.Type == CacheInstruction) return;

    const std::size_t users = std::ranges::count_if(cores, [&](const GROUP_AFFINITY& core) {
      return core.Group == cache.GroupMask.Group && (core.Mask & cache.GroupMask.Mask) != 0;
    });
    largest = std::max(largest, cache.CacheSize / std::max<std::size_t>(users, 1));
  });
  return largest > 0 ? std::optional(largest) : std::nullopt;
}

}  // namespace redshank::system
