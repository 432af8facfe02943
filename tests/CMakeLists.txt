include(${PROJECT_SOURCE_DIR}/cmake/googletest.cmake)

add_subdirectory(kernels)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
file(GLOB kernel_test_sources CONFIGURE_DEPENDS kernels/*_test.cpp)
file(GLOB ort_test_sources CONFIGURE_DEPENDS ort/*_test.cpp)
list(REMOVE_ITEM test_sources ${kernel_test_sources} ${ort_test_sources})
list(FILTER test_sources EXCLUDE REGEX "/base/windows/[^/]*$")
add_executable(redshank_tests ${test_sources})
target_include_directories(redshank_tests PRIVATE .)
target_link_libraries(redshank_tests PRIVATE redshank_engine GTest::gmock_main)
# The tests take longer to optimise than to run.
target_compile_options(redshank_tests PRIVATE -O0)
if(REDSHANK_SANITIZE)
  redshank_precompile(redshank_tests <gmock/gmock.h>)
endif()
gtest_discover_tests(redshank_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

add_library(redshank_test_operators MODULE ort/operator_library.cpp)
target_link_libraries(redshank_test_operators PRIVATE redshank_settings)

# These call the built library through its table, as a client does.
add_executable(redshank_ort_tests ${ort_test_sources})
target_include_directories(redshank_ort_tests PRIVATE .)
target_link_libraries(redshank_ort_tests PRIVATE redshank_ort redshank_settings GTest::gmock_main)
target_compile_options(redshank_ort_tests PRIVATE -O0)
target_compile_definitions(redshank_ort_tests PRIVATE REDSHANK_DOCS="${PROJECT_SOURCE_DIR}/docs"
  REDSHANK_TEST_OPERATORS="$<TARGET_FILE:redshank_test_operators>")
add_dependencies(redshank_ort_tests redshank_test_operators)
gtest_discover_tests(redshank_ort_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
add_test(NAME OrtLibrary.ExportsOnlyItsEntryPoints
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:redshank_ort>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/ort/check_exports.cmake)
if(TARGET _core)
  add_test(NAME PythonModule.ExportsNoEntryPointOfOrt
    COMMAND ${CMAKE_NM} --dynamic --defined-only $<TARGET_FILE:_core>)
  set_tests_properties(PythonModule.ExportsNoEntryPointOfOrt PROPERTIES FAIL_REGULAR_EXPRESSION " Ort")
endif()

# Runs ONNX test folders. tests/python/conformance tests it.
add_executable(redshank_runner runner/compare.cpp runner/main.cpp runner/read.cpp)
target_include_directories(redshank_runner PRIVATE .)
target_link_libraries(redshank_runner PRIVATE redshank_engine)

if(NOT CMAKE_CROSSCOMPILING)
  find_package(benchmark REQUIRED)
  file(GLOB benchmark_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/kernels/*.cpp)
  add_executable(redshank_kernel_bench ${benchmark_sources})
  target_link_libraries(redshank_kernel_bench PRIVATE redshank_engine benchmark::benchmark)
endif()
