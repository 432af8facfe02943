# What all of Redshank's own code is compiled with, also in the projects that take only its kernels.

option(REDSHANK_WERROR "Treat warnings as errors" OFF)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH REDSHANK_ROOT)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_library(redshank_settings INTERFACE)
target_include_directories(redshank_settings INTERFACE ${REDSHANK_ROOT}/include ${REDSHANK_ROOT}/src)
target_compile_options(redshank_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off -fno-math-errno
  $<$<BOOL:${REDSHANK_WERROR}>:-Werror>)

# Parsing these is a quarter of a typical file's time. None may be Redshank's own, as CMake would
# silence its warnings.
function(redshank_precompile target)
  target_precompile_headers(${target} PRIVATE ${ARGN} <algorithm> <array> <cmath> <deque> <filesystem>
    <fmt/core.h> <functional> <list> <map> <memory> <mutex> <numeric> <optional> <ranges> <set> <span>
    <string> <unordered_map> <variant> <vector>)
endfunction()
