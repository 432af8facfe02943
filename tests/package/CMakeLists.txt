# The example is built here too, to get the project's warnings and linters.
add_executable(redshank_example ${PROJECT_SOURCE_DIR}/examples/run_model/run_model.cpp)
target_link_libraries(redshank_example PRIVATE redshank redshank_settings)

add_executable(redshank_write_model write_model.cpp)
target_include_directories(redshank_write_model PRIVATE ..)
target_link_libraries(redshank_write_model PRIVATE redshank_settings)

add_test(NAME Package.BuildsAndRunsTheExample
  COMMAND ${CMAKE_COMMAND}
          -DBUILD=${PROJECT_BINARY_DIR}
          -DEXAMPLE=${PROJECT_SOURCE_DIR}/examples/run_model
          -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work
          -DWRITE_MODEL=$<TARGET_FILE:redshank_write_model>
          -DGENERATOR=${CMAKE_GENERATOR}
          -DMAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
          -DCOMPILER=${CMAKE_CXX_COMPILER}
          -DPKG_CONFIG=${PKG_CONFIG_EXECUTABLE}
          -DLIBDIR=${CMAKE_INSTALL_LIBDIR}
          -DFLAGS=${CMAKE_CXX_FLAGS}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/check_example.cmake)

add_test(NAME Package.ExportsOnlyTheApi
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:redshank>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)
