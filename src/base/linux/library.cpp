#include "base/library.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/error.h"

namespace redshank::system {

void* open_library(const std::filesystem::path& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    fail(ErrorCode::Fail, "Failed to load library {}: {}", path.string(), dlerror());
  return library;
}

void close_library(void* library) noexcept { dlclose(library); }

void* find_symbol(void* library, const std::string& name) { return dlsym(library, name.c_str()); }

void* find_program_symbol(const std::string& name) { return find_symbol(RTLD_DEFAULT, name); }

/// The hash is among the ELF notes.
std::string build_identity() {
  const auto visit = [](dl_phdr_info* image, std::size_t, void* result) {
    const std::span segments(image->dlpi_phdr, image->dlpi_phnum);
    const auto here = reinterpret_cast<std::uintptr_t>(&build_identity) - image->dlpi_addr;
    const auto holds_here = [&](const auto& segment) {
      return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::none_of(segments, holds_here)) return 0;

    for (const auto& segment : segments) {
      if (segment.p_type != PT_NOTE) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto* const notes = reinterpret_cast<const char*>(image->dlpi_addr + segment.p_vaddr);
      static_cast<std::string*>(result)->append(notes, segment.p_filesz);
    }
    return 1;
  };

  std::string identity;
  dl_iterate_phdr(visit, &identity);
  return identity;
}

}  // namespace redshank::system
