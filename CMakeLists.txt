cmake_minimum_required(VERSION 3.22)
project(redshank VERSION 0.1.0 LANGUAGES CXX)

option(REDSHANK_BUILD_TESTS "Build the C++ tests, the micro-benchmarks and the example" OFF)
option(REDSHANK_BUILD_PYTHON "Build the Python module" OFF)
set(REDSHANK_SANITIZE "" CACHE STRING "Build with sanitizers: address, which includes UBSan, or thread")

include(cmake/settings.cmake)

find_package(Threads REQUIRED)

# These four are compiled in from their headers, so the library needs no system package to run.
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_message.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# For the string operators. Debian's archive of utf8proc can go into a shared library. That of RE2 is
# not position-independent, so RE2 is linked as a shared library itself.
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED re2)

# For ImageDecoder. It is a shared library for the same reason.
find_package(JPEG REQUIRED)

target_include_directories(redshank_settings SYSTEM INTERFACE
  ${FMT_INCLUDE_DIR} ${JSON_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR}
  ${UTF8PROC_INCLUDE_DIR})

if(REDSHANK_SANITIZE)
  include(cmake/sanitize.cmake)
endif()
include(cmake/kernels.cmake)
include(cmake/gpu.cmake)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB ort_sources CONFIGURE_DEPENDS src/ort/*.cpp)
file(GLOB reader_sources CONFIGURE_DEPENDS src/formats/*/*.cpp)
list(REMOVE_ITEM engine_sources ${REDSHANK_KERNEL_SOURCES} ${ort_sources} ${reader_sources})
list(FILTER engine_sources EXCLUDE REGEX "/src/base/(linux|windows)/")
if(WIN32)
  set(system_folder src/base/windows)
else()
  set(system_folder src/base/linux)
endif()
file(GLOB system_sources CONFIGURE_DEPENDS ${system_folder}/*.cpp)

# The other frameworks' readers are long, and run once.
add_library(redshank_readers OBJECT ${reader_sources})
target_link_libraries(redshank_readers PRIVATE redshank_settings)
target_compile_definitions(redshank_readers PRIVATE REDSHANK_VERSION="${PROJECT_VERSION}")
target_compile_options(redshank_readers PRIVATE $<$<CONFIG:Release>:-Os>)
redshank_precompile(redshank_readers)

# The tests link these objects, to reach what the library hides.
add_library(redshank_engine OBJECT ${engine_sources} ${system_sources})
target_sources(redshank_engine INTERFACE ${REDSHANK_KERNEL_OBJECTS} $<TARGET_OBJECTS:redshank_readers>)
target_link_libraries(redshank_engine PUBLIC redshank_settings Threads::Threads)
target_link_libraries(redshank_engine PRIVATE ${RE2_LINK_LIBRARIES} ${UTF8PROC_LIBRARY} JPEG::JPEG
  ${CMAKE_DL_LIBS})
set_source_files_properties(src/compute/regex.cpp PROPERTIES COMPILE_OPTIONS "${RE2_CFLAGS}"
  SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(redshank_engine PRIVATE REDSHANK_VERSION="${PROJECT_VERSION}")
# Outside the kernels, the only part of -O3 that pays is vectorising simple loops.
target_compile_options(redshank_engine PRIVATE $<$<CONFIG:Release>:-O2 -ftree-vectorize>)
if(TARGET redshank_kernels_avx2)
  set_source_files_properties(src/session/checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2
    SKIP_PRECOMPILE_HEADERS ON)
endif()
redshank_precompile(redshank_engine)
set_source_files_properties(src/base/text.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON) # It sets fmt up.

add_library(redshank SHARED)
add_library(redshank::redshank ALIAS redshank)
target_link_libraries(redshank PRIVATE redshank_engine)
target_compile_features(redshank PUBLIC cxx_std_20)
target_include_directories(redshank PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
if(WIN32)
  target_compile_definitions(redshank_engine PRIVATE REDSHANK_BUILDING_DLL UTF8PROC_STATIC)
  target_compile_definitions(redshank_readers PRIVATE REDSHANK_BUILDING_DLL)
  set_target_properties(redshank PROPERTIES PREFIX "")
else()
  # The pool's threads outlive every session, so the code that they run must never be unloaded.
  target_link_options(redshank PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
endif()
# The cache of packed weights tells one build from another by this.
target_link_options(redshank PRIVATE LINKER:--build-id)

include(cmake/ort.cmake)
include(cmake/install.cmake)

if(REDSHANK_BUILD_PYTHON)
  add_subdirectory(python/module)
endif()

if(REDSHANK_BUILD_TESTS AND WIN32)
  add_subdirectory(tests/platforms/windows)
elseif(REDSHANK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/package)
  add_subdirectory(tools)
endif()
