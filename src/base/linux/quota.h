#pragma once

#include <filesystem>
#include <optional>

namespace redshank::system {

/// The tightest quota, in processors, on this process's control groups and those above them, in
/// either version of cgroups. /proc and the mounts that it lists are looked for in `root`.
std::optional<double> processor_quota(const std::filesystem::path& root = "/");

}  // namespace redshank::system
