// Starts a Cortex-M, and talks to its debugger or emulator through Arm's semihosting.
#include "board.h"

#include <stddef.h>
#include <stdint.h>

namespace {

enum class Request : uint32_t { WriteString = 0x04, Exit = 0x18 };

void ask_host(Request request, uintptr_t argument) {
  asm volatile("mov r0, %0\n mov r1, %1\n bkpt 0xab"
               :
               : "r"(request), "r"(argument)
               : "r0", "r1", "memory");
}

void stop(bool succeeded) {
  constexpr uintptr_t kApplicationExit = 0x20026;
  constexpr uintptr_t kRunTimeError = 0x20023;
  ask_host(Request::Exit, succeeded ? kApplicationExit : kRunTimeError);
}

void fault() {
  print("The processor faulted.\n");
  stop(false);
}

/// The unit is coprocessors 10 and 11, which have two bits each in the access control register.
void enable_floating_point() {
  *reinterpret_cast<volatile uint32_t*>(0xe000ed88) = 0xfU << 20;
  asm volatile("dsb\n isb" : : : "memory");
}

}  // namespace

void print(const char* text) { ask_host(Request::WriteString, reinterpret_cast<uintptr_t>(text)); }

extern "C" {

// These two are all that the kernels need of a C library.
void* memcpy(void* to, const void* from, size_t size) {
  for (size_t i = 0; i < size; ++i) static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
  return to;
}

void* memset(void* to, int value, size_t size) {
  for (size_t i = 0; i < size; ++i) static_cast<char*>(to)[i] = static_cast<char>(value);
  return to;
}

extern char bss_first[];  // from board.ld
extern char bss_last[];

void reset() {
  enable_floating_point();
  memset(bss_first, 0, bss_last - bss_first);
  stop(run_program());
}

// For reset, the non-maskable interrupt, and the hard fault that every other fault becomes.
[[gnu::used, gnu::section(".handlers")]] void (*const kHandlers[])() = {reset, fault, fault};
}
