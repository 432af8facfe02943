# The tests that tests/platforms/windows.sh runs under wine. They lie beside the DLLs, to find them.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(tests ${PROJECT_SOURCE_DIR}/tests)
include_directories(${tests})
add_subdirectory(${tests}/kernels kernels)

add_executable(redshank_runner ${tests}/runner/compare.cpp ${tests}/runner/main.cpp ${tests}/runner/read.cpp)
target_link_libraries(redshank_runner PRIVATE redshank_engine)

file(GLOB base_sources CONFIGURE_DEPENDS ${tests}/base/*_test.cpp ${tests}/base/windows/*_test.cpp)
add_executable(redshank_base_tests ${base_sources})
target_link_libraries(redshank_base_tests PRIVATE redshank_engine GTest::gmock_main)
target_link_options(redshank_base_tests PRIVATE LINKER:--build-id)

add_library(redshank_test_operators MODULE ${tests}/ort/operator_library.cpp)
target_link_libraries(redshank_test_operators PRIVATE redshank_settings)
target_compile_definitions(redshank_test_operators PRIVATE REDSHANK_BUILDING_DLL)

file(GLOB ort_sources CONFIGURE_DEPENDS ${tests}/ort/*_test.cpp)
add_executable(redshank_ort_tests ${ort_sources})
target_link_libraries(redshank_ort_tests PRIVATE redshank_ort redshank_settings GTest::gmock_main)
target_compile_definitions(redshank_ort_tests PRIVATE REDSHANK_DOCS="${PROJECT_SOURCE_DIR}/docs"
  REDSHANK_TEST_OPERATORS="$<TARGET_FILE:redshank_test_operators>")
add_dependencies(redshank_ort_tests redshank_test_operators)

# The tests take longer to optimise than to run. Left so, they have more sections than COFF holds.
foreach(target redshank_base_tests redshank_ort_tests redshank_kernel_tests)
  target_compile_options(${target} PRIVATE -O0 -Wa,-mbig-obj)
endforeach()
