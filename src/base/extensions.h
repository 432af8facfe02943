// The extensions of an instruction set that only the operating system can report or grant.
#pragma once

namespace redshank::system {

struct ArmExtensions {
  bool dotprod = false;
  bool i8mm = false;
  bool bf16 = false;
};

ArmExtensions arm_extensions();

/// Asks that every thread of this process may use AMX's tile registers, which the processor has.
bool request_tile_registers();

}  // namespace redshank::system
