#include "base/linux/quota.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "base/text.h"

namespace redshank::system {
namespace {

namespace fs = std::filesystem;

enum class Version { One, Two };

bool lists_cpu(std::string_view controllers) {
  return text(",{},", controllers).find(",cpu,") != std::string::npos;
}

/// This process's control group, in the hierarchy that may limit its processor time.
std::optional<fs::path> own_group(const fs::path& root, Version version) {
  std::ifstream groups(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (version == Version::One ? lists_cpu(controllers) : number == "0") return group;
  }
  return std::nullopt;
}

/// Where a part of such a hierarchy can be seen. A container's part often starts at its own group.
struct Mount {
  Version version;
  fs::path top_group;
  fs::path folder;
};

/// Reads "ID PARENT DEVICE TOP FOLDER OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS".
std::optional<Mount> parse_mount(const std::string& line) {
  const std::size_t dash = line.find(" - cgroup");
  if (dash == std::string::npos) return std::nullopt;

  std::string skipped;
  std::string top;
  std::string folder;
  std::string type;
  std::string controllers;
  std::istringstream(line) >> skipped >> skipped >> skipped >> top >> folder;
  std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> controllers;

  if (type == "cgroup2") return Mount{Version::Two, top, folder};
  if (lists_cpu(controllers)) return Mount{Version::One, top, folder};
  return std::nullopt;
}

/// No limit is written as -1 in the first version, and as "max" in the second.
std::optional<double> quota_in(const fs::path& folder, Version version) {
  double quota = 0;
  double period = 0;
  if (version == Version::Two) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else if (std::ifstream(folder / "cpu.cfs_quota_us") >> quota && quota > 0) {
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> processor_quota(const fs::path& root) {
  std::optional<double> tightest;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::optional<Mount> mount = parse_mount(line);
    const std::optional<fs::path> own = mount ? own_group(root, mount->version) : std::nullopt;
    if (!mount || !own) continue;

    fs::path group = own->lexically_relative(mount->top_group);
    if (group.empty() || *group.begin() == "..") continue;  // This mount does not show it.
    if (group == ".") group.clear();

    for (const fs::path folder = root / mount->folder.relative_path();;
         group = group.parent_path()) {
      const std::optional<double> quota = quota_in(folder / group, mount->version);
      if (quota) tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace redshank::system
