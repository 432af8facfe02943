#include "base/links.h"

namespace redshank::system {

namespace fs = std::filesystem;

fs::path real_path(const fs::path& path, std::error_code& error) {
  return fs::canonical(path, error);
}

fs::path link_target(const fs::path& path, std::error_code& error) {
  return fs::read_symlink(path, error);
}

}  // namespace redshank::system
