# Compiles src/kernels once for each instruction set, into a namespace of that name.

file(GLOB REDSHANK_KERNEL_SOURCES CONFIGURE_DEPENDS ${REDSHANK_ROOT}/src/kernels/*.cpp)
set(REDSHANK_KERNEL_OBJECTS "")

# A set that EXTENDS another has only the given FAMILIES, whose files start with their names. Any
# other has them all but `rounded`. base/cpu.cpp puts the tables together.
function(redshank_add_kernels isa)
  cmake_parse_arguments(PARSE_ARGV 1 set "" EXTENDS "FAMILIES;FLAGS")
  set(sources ${REDSHANK_KERNEL_SOURCES})
  if(set_EXTENDS)
    list(JOIN set_FAMILIES "|" families)
    list(FILTER sources INCLUDE REGEX "/(${families})[^/]*$")
  else()
    set(set_EXTENDS ${isa})
    list(FILTER sources EXCLUDE REGEX "/rounded[^/]*$")
  endif()

  set(target redshank_kernels_${isa})
  add_library(${target} OBJECT ${sources})
  target_link_libraries(${target} PRIVATE redshank_settings)
  target_compile_definitions(${target} PRIVATE
    REDSHANK_ISA=${isa} REDSHANK_ISA_NAME="${isa}" REDSHANK_BASE_ISA=${set_EXTENDS})
  target_compile_options(${target} PRIVATE
    $<$<NOT:$<BOOL:${REDSHANK_SANITIZE}>>:-O3> -fno-exceptions -fno-rtti ${set_FLAGS})
  # The first pass of g++ would undo the interleaving that kernels/quad.h is for. On Arm, the second
  # hoists loads until sums are spilled.
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter;-fno-schedule-insns>")
  set(REDSHANK_KERNEL_OBJECTS ${REDSHANK_KERNEL_OBJECTS} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

redshank_add_kernels(baseline)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
  redshank_add_kernels(avx2 FLAGS ${avx2})
  redshank_add_kernels(avx_vnni EXTENDS avx2 FAMILIES integer low_bit FLAGS ${avx2} -mavxvnni)
  redshank_add_kernels(avx512 FLAGS ${avx512})
  redshank_add_kernels(avx512_vnni EXTENDS avx512 FAMILIES integer low_bit
    FLAGS ${avx512} -mavx512vnni)
  redshank_add_kernels(avx512_bf16 EXTENDS avx512 FAMILIES rounded FLAGS ${avx512} -mavx512bf16)
  redshank_add_kernels(amx EXTENDS avx512 FAMILIES integer rounded
    FLAGS ${avx512} -mavx512vnni -mavx512bf16 -mamx-tile -mamx-int8 -mamx-bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  redshank_add_kernels(dotprod EXTENDS baseline FAMILIES integer low_bit
    FLAGS -march=armv8.2-a+dotprod)
  redshank_add_kernels(i8mm EXTENDS baseline FAMILIES integer low_bit rounded
    FLAGS -march=armv8.2-a+dotprod+i8mm+bf16)
endif()
