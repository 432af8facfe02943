# Compiles src/kernels once for each instruction set, into a namespace of that name.

file(GLOB REDSHANK_KERNEL_SOURCES CONFIGURE_DEPENDS ${REDSHANK_ROOT}/src/kernels/*.cpp)
set(REDSHANK_KERNEL_OBJECTS "")

macro(redshank_add_kernels isa)
  add_library(redshank_kernels_${isa} OBJECT ${REDSHANK_KERNEL_SOURCES})
  target_link_libraries(redshank_kernels_${isa} PRIVATE redshank_settings)
  target_compile_definitions(redshank_kernels_${isa} PRIVATE
    REDSHANK_ISA=${isa} REDSHANK_ISA_NAME="${isa}")
  target_compile_options(redshank_kernels_${isa} PRIVATE
    $<$<NOT:$<BOOL:${REDSHANK_SANITIZE}>>:-O3> -fno-exceptions -fno-rtti ${ARGN})
  # This pass of g++ would undo the interleaving that kernels/quad.h is for.
  target_compile_options(redshank_kernels_${isa} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter>)
  list(APPEND REDSHANK_KERNEL_OBJECTS $<TARGET_OBJECTS:redshank_kernels_${isa}>)
endmacro()

redshank_add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  redshank_add_kernels(avx2 -mavx2 -mfma -mf16c)
endif()
