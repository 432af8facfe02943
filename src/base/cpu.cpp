#include "base/cpu.h"

#include <atomic>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/extensions.h"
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
#elif defined(__arm__)
constexpr std::uint64_t kStandardMode = 0;
std::uint64_t read_mode() {
  std::uint32_t mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
void write_mode(std::uint64_t mode) {
  asm volatile("vmsr fpscr, %0" : : "r"(static_cast<std::uint32_t>(mode)));
}
#else
#error "Redshank builds for x86-64 and Arm."
#endif

/// The tables that the processor can run. Each is a whole one, or the one before it with some
/// families replaced.
std::vector<kernels::Table> detect_tables() {
  using namespace kernels;
  std::vector<Table> tables{baseline::kTable};
  [[maybe_unused]] const auto extend = [&](const char* name, const IntegerTable* integer,
                                           const LowBitTable* low_bit,
                                           const RoundedTable* rounded) {
    Table table = tables.back();
    table.name = name;
    if (integer != nullptr) table.integer = integer;
    if (low_bit != nullptr) table.low_bit = low_bit;
    table.rounded = rounded;
    tables.push_back(table);
  };

#if defined(__x86_64__)
  // The compiler's checks include that the system saves the registers.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("f16c"))
    return tables;
  tables.push_back(avx2::kTable);
  if (__builtin_cpu_supports("avxvnni"))
    extend("avx_vnni", &avx_vnni::kIntegerTable, &avx_vnni::kLowBitTable, nullptr);

  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
    return tables;
  tables.push_back(avx512::kTable);

  if (!__builtin_cpu_supports("avx512vnni")) return tables;
  extend("avx512_vnni", &avx512_vnni::kIntegerTable, &avx512_vnni::kLowBitTable, nullptr);

  if (!__builtin_cpu_supports("avx512bf16")) return tables;
  extend("avx512_bf16", nullptr, nullptr, &avx512_bf16::kRoundedTable);

  if (__builtin_cpu_supports("amx-int8") && __builtin_cpu_supports("amx-bf16") &&
      system::request_tile_registers())
    extend("amx", &amx::kIntegerTable, nullptr, &amx::kRoundedTable);
#elif defined(__aarch64__)
  const system::ArmExtensions has = system::arm_extensions();
  if (!has.dotprod) return tables;
  extend("dotprod", &dotprod::kIntegerTable, &dotprod::kLowBitTable, nullptr);
  if (has.i8mm) {
    extend("i8mm", &i8mm::kIntegerTable, &i8mm::kLowBitTable,
           has.bf16 ? &i8mm::kRoundedTable : nullptr);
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
  return made_once([] {
    std::vector<const kernels::Table*> tables;
    for (const kernels::Table& table : made_once([] { return detect_tables(); }))
      tables.push_back(&table);
    return tables;
  });
}

const kernels::Table& active_kernels() {
  // Every step asks. Threads that race to choose all choose the same.
  static constinit std::atomic<const kernels::Table*> chosen = nullptr;
  const kernels::Table* table = chosen.load(std::memory_order_acquire);
  if (table == nullptr) chosen = table = &choose_kernels();
  return *table;
}

StandardFloatMode::StandardFloatMode() : saved_(read_mode()) { write_mode(kStandardMode); }
StandardFloatMode::~StandardFloatMode() { write_mode(saved_); }

}  // namespace redshank
