# Fails if the library exports anything but the API and the Python module's hooks, which are in
# session/tooling.h and runtime/interrupt.h.

execute_process(COMMAND ${NM} --dynamic --defined-only --demangle ${LIBRARY}
                OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
if(NOT table MATCHES "redshank::Session::run_into")
  message(FATAL_ERROR "The library does not export the API.")
endif()

set(members "(Device|Error|Function|GraphBuilder|Map|Sequence|Session|SparseTensor|Tensor|Tuple|Value|tooling|vision|runtime::Interrupt)::[^\n]*")
set(functions "size_of\\(redshank::ElementType\\)|to_string\\(redshank::ElementType\\)|version\\(\\)")
string(APPEND functions "|(copy|download|(configure|register|unregister)_operator)\\([^\n]*")
string(REGEX REPLACE "[0-9a-f]+ . redshank::(${members}|${functions})\n" "" table "${table}")
string(REGEX REPLACE "[0-9a-f]+ . [a-z ]+ for redshank::Error\n" "" table "${table}")
if(NOT table STREQUAL "")
  message(FATAL_ERROR "The library exports more than its API:\n${table}")
endif()
