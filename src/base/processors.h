// The processors that the system lets a thread use, and how much of their time.
#pragma once

#include <sched.h>

#include <cstddef>
#include <filesystem>
#include <optional>

#include "base/small_vector.h"

namespace redshank::system {

/// The processors that a thread may run on.
class Affinity {
 public:
  using Query = int (*)(pid_t, std::size_t, cpu_set_t*);

  /// The calling thread's. It is empty if the system will not say.
  static Affinity current(Query query = sched_getaffinity);

  /// Makes this the calling thread's, as far as the system allows.
  void adopt() const;

  /// Hardware threads of one core count once. /sys is looked for in `root`.
  [[nodiscard]] int cores(const std::filesystem::path& root = "/") const;

 private:
  using Word = unsigned long;  // as in the kernel's masks

  SmallVector<Word, CPU_SETSIZE / 8 / sizeof(Word)> words_;
};

/// The tightest quota, in processors, on this process's control groups and those above them, in
/// either version of cgroups. /proc and the mounts that it lists are looked for in `root`.
std::optional<double> processor_quota(const std::filesystem::path& root = "/");

}  // namespace redshank::system
