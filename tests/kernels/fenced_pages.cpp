#include "kernels/fenced_pages.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <new>

namespace redshank::kernels {
namespace {

#ifdef _WIN32
std::size_t page_size() {
  SYSTEM_INFO info;
  GetSystemInfo(&info);
  return info.dwPageSize;
}
void* reserve(std::size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
}
bool unlock(void* first, std::size_t bytes) {
  return VirtualAlloc(first, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}
void release(void* first, std::size_t) { VirtualFree(first, 0, MEM_RELEASE); }
#else
std::size_t page_size() { return sysconf(_SC_PAGESIZE); }
void* reserve(std::size_t bytes) {
  void* const first = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return first == MAP_FAILED ? nullptr : first;
}
bool unlock(void* first, std::size_t bytes) {
  return mprotect(first, bytes, PROT_READ | PROT_WRITE) == 0;
}
void release(void* first, std::size_t bytes) { munmap(first, bytes); }
#endif

}  // namespace

std::span<std::byte> map_fenced_pages(std::size_t bytes) {
  const std::size_t page = page_size();
  const std::size_t size = (bytes + page - 1) / page * page;
  auto* const first = static_cast<std::byte*>(reserve(size + 2 * page));
  if (first == nullptr || !unlock(first + page, size)) throw std::bad_alloc();
  return {first + page, size};
}

void unmap_fenced_pages(std::span<std::byte> pages) {
  release(pages.data() - page_size(), pages.size() + 2 * page_size());
}

}  // namespace redshank::kernels
