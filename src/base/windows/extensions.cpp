#include "base/extensions.h"

namespace redshank::system {

// Redshank builds for Windows only on x86-64.
ArmExtensions arm_extensions() { return {}; }

// AMX has never been run there.
bool request_tile_registers() { return false; }

}  // namespace redshank::system
