#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace redshank {

/// On Windows, a path that is made from plain chars does not take them as UTF-8, though string()
/// gives that. Elsewhere this keeps the bytes, whatever they are.
inline std::filesystem::path utf8_path(std::string_view name) {
  return std::u8string(name.begin(), name.end());
}

}  // namespace redshank
