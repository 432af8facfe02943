# The kernels' tests. They need no engine, so they are also a project of their own, which is quick
# to build for another processor: cmake -S tests/kernels --toolchain FILE

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.22)
  project(redshank_kernel_tests LANGUAGES CXX)

  include(../../cmake/settings.cmake)
  include(../../cmake/kernels.cmake)
  find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
  target_include_directories(redshank_settings SYSTEM INTERFACE ${FMT_INCLUDE_DIR})
  enable_testing()
endif()
include(../../cmake/googletest.cmake)

set(base_sources cpu.cpp error.cpp text.cpp $<IF:$<PLATFORM_ID:Windows>,windows,linux>/extensions.cpp)
list(TRANSFORM base_sources PREPEND ${REDSHANK_ROOT}/src/base/)
file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)

add_executable(redshank_kernel_tests ${test_sources} ${base_sources} ${REDSHANK_KERNEL_OBJECTS})
target_include_directories(redshank_kernel_tests PRIVATE ..)
target_link_libraries(redshank_kernel_tests PRIVATE redshank_settings GTest::gtest_main)
if(PROJECT_NAME STREQUAL "redshank_kernel_tests")
  # Alone, they are built for an emulator, where the reference loops are what takes the time.
  target_compile_options(redshank_kernel_tests PRIVATE -O1)
  target_precompile_headers(redshank_kernel_tests PRIVATE <gtest/gtest.h> <cmath> <random>)
else()
  target_compile_options(redshank_kernel_tests PRIVATE -O0)
endif()
if(REDSHANK_SANITIZE)
  redshank_precompile(redshank_kernel_tests <gtest/gtest.h>)
endif()
gtest_discover_tests(redshank_kernel_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

foreach(objects IN LISTS REDSHANK_KERNEL_OBJECTS)
  string(REGEX REPLACE ".*redshank_kernels_(.+)>" "\\1" isa "${objects}")
  add_test(NAME KernelObjects.KeepToTheirNamespace/${isa}
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa} "-DOBJECTS=${objects}"
            -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endforeach()
