# A small network on a microcontroller, from Redshank's kernels alone:
#
#   cmake -S examples/bare_metal -B build-bare-metal --toolchain $PWD/cmake/toolchains/cortex-m4.cmake
#   cmake --build build-bare-metal --target run
cmake_minimum_required(VERSION 3.22)
project(redshank_bare_metal LANGUAGES CXX)

include(../../cmake/settings.cmake)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-ffunction-sections -fdata-sections)
include(../../cmake/kernels.cmake)

add_library(program OBJECT board.cpp main.cpp network.cpp reference.cpp)
target_sources(program INTERFACE ${REDSHANK_KERNEL_OBJECTS})
target_compile_definitions(program PRIVATE REDSHANK_ISA=baseline REDSHANK_BASE_ISA=baseline)
# libgcc is the compiler's own arithmetic: float64, and division of 64-bit integers.
target_link_libraries(program PUBLIC redshank_settings gcc)
target_link_options(program INTERFACE -nostdlib -T ${CMAKE_CURRENT_SOURCE_DIR}/board.ld)
set_property(TARGET program PROPERTY INTERFACE_LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/board.ld)

# The linker keeps only the kernels that the network calls.
add_executable(stripes)
target_link_libraries(stripes PRIVATE program)
target_link_options(stripes PRIVATE LINKER:--gc-sections)

# Here it keeps them all, which proves that none of them needs a library.
add_executable(stripes_with_every_kernel)
target_link_libraries(stripes_with_every_kernel PRIVATE program)

add_custom_target(run
  COMMAND qemu-system-arm -machine mps2-an386 -nodefaults -nic none -display none -semihosting
          -kernel $<TARGET_FILE:stripes>
  DEPENDS stripes stripes_with_every_kernel USES_TERMINAL)
