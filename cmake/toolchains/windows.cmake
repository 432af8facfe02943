# Cross-compiles for x86-64 Windows with Debian's mingw-w64. CMAKE_FIND_ROOT_PATH names the folder
# that holds the dependencies, which tools/build_dependencies.sh makes.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)

# Only the compilers for POSIX threads have std::thread.
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

# g++ spills 32- and 64-byte vectors with aligned moves, but on Windows it aligns the stack only to
# 16 bytes. The assembler makes every such move an unaligned one.
set(CMAKE_CXX_FLAGS_INIT -Wa,-muse-unaligned-vector-move)

# So that nothing needs mingw's own DLLs.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -static)
endforeach()

foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
