# Provides GoogleTest's targets. For another processor or system, it is built from Debian's sources.
include_guard(GLOBAL)

if(CMAKE_CROSSCOMPILING)
  set(INSTALL_GTEST OFF CACHE BOOL "Install GoogleTest")
  add_subdirectory(/usr/src/googletest ${CMAKE_BINARY_DIR}/googletest EXCLUDE_FROM_ALL)
  # It takes longer to optimise than to run, even under an emulator.
  target_compile_options(gtest PRIVATE -O0)
  target_compile_options(gmock PRIVATE -O0)
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)
