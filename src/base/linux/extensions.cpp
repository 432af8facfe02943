#include "base/extensions.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace redshank::system {

ArmExtensions arm_extensions() {
#ifdef __aarch64__
  return {.dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .i8mm = (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0,
          .bf16 = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0};
#else
  return {};
#endif
}

bool request_tile_registers() {
#ifdef __x86_64__
  // From Linux 5.16. Older headers lack the names.
  constexpr long kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr long kTileData = 18;               // XFEATURE_XTILEDATA
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

}  // namespace redshank::system
