// Symbolic links, which mingw's std::filesystem does not see.
#pragma once

#include <filesystem>
#include <system_error>

namespace redshank::system {

/// The absolute path, with no links in it, of something that exists.
std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& error);

/// Where a link leads, from its own folder. It is an error if `path` is not a link. Linux takes one
/// step along a chain of links, and Windows goes to its end.
std::filesystem::path link_target(const std::filesystem::path& path, std::error_code& error);

}  // namespace redshank::system
