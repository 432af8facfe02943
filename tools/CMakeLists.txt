add_executable(redshank_operator_manual operator_manual.cpp)
target_link_libraries(redshank_operator_manual PRIVATE redshank_engine)

# The page is made at every build. `make docs` copies it into docs/, and a test says when that is due.
set(page ${CMAKE_CURRENT_BINARY_DIR}/operators.md)
set(template ${CMAKE_CURRENT_SOURCE_DIR}/operator_manual.md)
add_custom_command(OUTPUT ${page}
  COMMAND redshank_operator_manual ${template} > ${page}
  DEPENDS redshank_operator_manual ${template})
add_custom_target(redshank_docs ALL DEPENDS ${page})
add_test(NAME Docs.OperatorsAreUpToDate
  COMMAND ${CMAKE_COMMAND} -E compare_files ${page} ${PROJECT_SOURCE_DIR}/docs/operators.md)
