# Linux on 32-bit Armv7 with NEON and fused multiply-add, with Debian's g++-arm-linux-gnueabihf.
# Programs run under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_CXX_COMPILER arm-linux-gnueabihf-g++)
set(CMAKE_C_COMPILER arm-linux-gnueabihf-gcc)
# Without -Wno-psabi, g++ notes each argument that version 6 passed differently.
set(CMAKE_CXX_FLAGS_INIT "-march=armv7-a+neon-vfpv4 -Wno-psabi")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -L /usr/arm-linux-gnueabihf)
