#include "base/cpu.h"

#include <atomic>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/made_once.h"

namespace redshank {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kStandardMode = 0x1f80;
std::uint64_t read_mode() { return __builtin_ia32_stmxcsr(); }
void write_mode(std::uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t kStandardMode = 0;
std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "Redshank builds for x86-64 and AArch64."
#endif

std::vector<const kernels::Table*> detect_kernels() {
  std::vector<const kernels::Table*> tables{&kernels::baseline::kTable};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("f16c")) {
    tables.push_back(&kernels::avx2::kTable);
  }
#endif
  return tables;
}

[[gnu::noinline]] const kernels::Table& choose_kernels() {
  const char* const wanted = std::getenv("REDSHANK_ISA");
  if (wanted == nullptr || *wanted == '\0') return *supported_kernels().back();

  std::string names;
  for (const kernels::Table* table : supported_kernels()) {
    if (std::string_view(table->name) == wanted) return *table;
    names += text("{}'{}'", names.empty() ? "" : " or ", table->name);
  }
  fail(ErrorCode::InvalidArgument, "REDSHANK_ISA is '{}', but on this processor it must be {}.",
       wanted, names);
}

}  // namespace

std::span<const kernels::Table* const> supported_kernels() {
  return made_once([] { return detect_kernels(); });
}

const kernels::Table& active_kernels() {
  // Every step asks. Threads that race to choose all choose the same.
  static constinit std::atomic<const kernels::Table*> chosen = nullptr;
  if (chosen.load(std::memory_order_relaxed) == nullptr) chosen = &choose_kernels();
  return *chosen.load(std::memory_order_relaxed);
}

StandardFloatMode::StandardFloatMode() : saved_(read_mode()) { write_mode(kStandardMode); }
StandardFloatMode::~StandardFloatMode() { write_mode(saved_); }

}  // namespace redshank
