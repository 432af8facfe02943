#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/linux/quota.h"
#include "base/linux/topology.h"
#include "base/text.h"

namespace redshank::system {
namespace {

/// A folder that stands for the root of a machine's files.
class Processors : public testing::Test {
 protected:
  ~Processors() override { std::filesystem::remove_all(root); }

  void write(const std::filesystem::path& path, std::string_view contents) const {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << contents << '\n';
  }

  void limit_in_version_1(const std::filesystem::path& group, std::string_view quota) const {
    write(group / "cpu.cfs_quota_us", quota);
    write(group / "cpu.cfs_period_us", "100000");
  }

  void list_online(std::string_view list) const { write("sys/devices/system/cpu/online", list); }

  /// Gives a processor caches of three levels. The other arguments are about the second.
  void describe(int cpu, std::string_view size, std::string_view users,
                std::string_view siblings) const {
    const std::filesystem::path folder = text("sys/devices/system/cpu/cpu{}", cpu);
    write(folder / "topology/thread_siblings_list", siblings);

    const std::array<std::string_view, 4> caches[] = {{"1", "Data", "48K", siblings},
                                                      {"1", "Instruction", "32K", siblings},
                                                      {"2", "Unified", size, users},
                                                      {"3", "Unified", "30720K", "0-63"}};
    for (int index = 0; const auto& [level, type, bytes, list] : caches) {
      const std::filesystem::path cache = folder / text("cache/index{}", index++);
      write(cache / "level", level);
      write(cache / "type", type);
      write(cache / "shared_cpu_list", list);
      if (!bytes.empty()) write(cache / "size", bytes);
    }
  }

  std::filesystem::path root = text("{}redshank-root-{}", testing::TempDir(), getpid());
};

TEST_F(Processors, HaveNoQuotaWithoutControlGroups) {
  EXPECT_EQ(processor_quota(root), std::nullopt);
}

TEST_F(Processors, HaveTheTightestQuotaOfTheGroupsAboveInVersion2) {
  write("proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate");
  write("proc/self/cgroup", "0::/pods/one:a/app");
  write("sys/fs/cgroup/pods/other/cpu.max", "10000 100000");
  write("sys/fs/cgroup/pods/one:a/app/cpu.max", "max 100000");
  EXPECT_EQ(processor_quota(root), std::nullopt);

  write("sys/fs/cgroup/pods/one:a/app/cpu.max", "400000 100000");
  EXPECT_EQ(processor_quota(root), 4);
  write("sys/fs/cgroup/pods/cpu.max", "125000 50000");
  EXPECT_EQ(processor_quota(root), 2.5);
}

TEST_F(Processors, HaveTheQuotaAtTheTopOfAContainersNamespace) {
  write("proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup rw");
  write("proc/self/cgroup", "0::/");
  write("sys/fs/cgroup/cpu.max", "50000 100000");
  EXPECT_EQ(processor_quota(root), 0.5);
}

TEST_F(Processors, HaveTheTightestQuotaOfTheGroupsAboveInVersion1) {
  write("proc/self/mountinfo",
        "31 30 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 30 0:28 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
        "33 30 0:29 / /cg/unified rw - cgroup2 cgroup2 rw");
  write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/slice/app\n0::/other");
  limit_in_version_1("cg/cpu,cpuacct/other", "10000");
  limit_in_version_1("cg/cpu,cpuacct/slice/app", "-1");
  EXPECT_EQ(processor_quota(root), std::nullopt);

  limit_in_version_1("cg/cpu,cpuacct/slice", "300000");
  EXPECT_EQ(processor_quota(root), 3);
  limit_in_version_1("cg/cpu,cpuacct/slice/app", "150000");
  EXPECT_EQ(processor_quota(root), 1.5);
}

TEST_F(Processors, FindTheirGroupInAMountOfPartOfTheHierarchy) {
  write("proc/self/mountinfo", "32 30 0:28 /docker/abc /cg ro - cgroup cgroup rw,cpu");
  limit_in_version_1("cg", "200000");
  limit_in_version_1("cg/inner", "100000");

  write("proc/self/cgroup", "2:cpu:/docker/abc");
  EXPECT_EQ(processor_quota(root), 2);
  write("proc/self/cgroup", "2:cpu:/docker/abc/inner");
  EXPECT_EQ(processor_quota(root), 1);
  write("proc/self/cgroup", "2:cpu:/docker/abcdef");
  EXPECT_EQ(processor_quota(root), std::nullopt);
}

TEST_F(Processors, IgnoreAQuotaThatMakesNoSense) {
  write("proc/self/mountinfo", "- cgroup\n1 - cgroup2\n30 22 0:26 / /cg rw - cgroup2 cgroup2 rw");
  write("proc/self/cgroup", "0::/");
  for (const std::string_view contents : {"", "100000", "100000 0", "0 100000", "many 100000"}) {
    write("cg/cpu.max", contents);
    EXPECT_EQ(processor_quota(root), std::nullopt) << contents;
  }
}

TEST_F(Processors, AreCountedByCoreOnAMachineOfThousands) {
  const auto query = [](pid_t, std::size_t bytes, cpu_set_t* set) {
    if (bytes < CPU_ALLOC_SIZE(4096)) {
      errno = EINVAL;
      return -1;
    }
    std::memset(set, 0, bytes);
    for (const int cpu : {3, 1500, 2051, 4095}) CPU_SET_S(cpu, bytes, set);
    return 0;
  };
  EXPECT_EQ(count_cores(read_mask(query), root), 4);

  for (const int cpu : {3, 2051})
    write(text("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu), "3,2051");
  EXPECT_EQ(count_cores(read_mask(query), root), 3);
}

TEST_F(Processors, HaveAllOfACacheThatOnlyTheirHardwareThreadsShare) {
  list_online("0-127");
  describe(0, "2048K", "0,64", "0,64");
  EXPECT_EQ(level2_share(root), 2048 * 1024);
}

TEST_F(Processors, HaveTheirPartOfACacheThatCoresShare) {
  list_online("0-3");
  describe(0, "1024K", "0-3", "0");
  EXPECT_EQ(level2_share(root), 256 * 1024);
  describe(0, "1024K", "0-1,8-9", "0,8");
  EXPECT_EQ(level2_share(root), 512 * 1024);
}

TEST_F(Processors, HaveTheCacheOfALargeCoreWhetherItIsFirstOrLast) {
  list_online("0-19");
  describe(0, "1280K", "0-1", "0-1");
  describe(19, "2048K", "16-19", "19");
  EXPECT_EQ(level2_share(root), 1280 * 1024);

  list_online("0-3,6-7");
  describe(0, "128K", "0", "0");
  describe(7, "512K", "7", "7");
  EXPECT_EQ(level2_share(root), 512 * 1024);
}

TEST_F(Processors, HaveNoCacheThatTheKernelCannotMeasure) {
  EXPECT_EQ(level2_share(root), std::nullopt);
  list_online("0");
  EXPECT_EQ(level2_share(root), std::nullopt);
  describe(0, "", "0", "0");
  EXPECT_EQ(level2_share(root), std::nullopt);
}

}  // namespace
}  // namespace redshank::system
