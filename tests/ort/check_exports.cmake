# Fails unless the library exports its two entry points and nothing else. When it is preloaded,
# anything more would take the place of the program's own.

execute_process(COMMAND ${NM} --dynamic --defined-only ${LIBRARY}
                OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "[0-9a-f]+ A [^\n]*\n" "" table "${table}")  # the version tags
string(REGEX REPLACE "[0-9a-f]+ T " "" table "${table}")
if(NOT table STREQUAL "OrtGetApiBase\nOrtSessionOptionsAppendExecutionProvider_CPU\n")
  message(FATAL_ERROR "The library exports:\n${table}")
endif()
