# Fails if one of OBJECTS defines or needs a symbol outside the namespace of its instruction set.
#
# The linker keeps one copy of each inline function. Were one shared with other code, a caller on an
# older processor could be handed the copy that was compiled for a newer one.

execute_process(COMMAND ${NM} --extern-only --demangle --print-file-name ${OBJECTS}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "redshank::kernels::${ISA}::k[A-Za-z]*Table")
  message(FATAL_ERROR "These objects do not hold the ${ISA} kernels: ${OBJECTS}")
endif()

# A set that extends another calls these kernels of it.
string(REGEX REPLACE "[^\n]*: +U redshank::kernels::[a-z0-9]+::(map|zip|pack|widen)\\([^\n]*\n" ""
  symbols "${symbols}")

# A template's name comes after its return type. The rest are what compilers call by themselves.
set(own "([^(<\n]* )?redshank::kernels::${ISA}::[^\n]*")
set(implicit "memcpy|memset|_GLOBAL_OFFSET_TABLE_|__stack_chk_[a-z]+|__aeabi_[a-z0-9_]+|__(a|t|ub)san_[^\n]*")
string(REGEX REPLACE "[^\n]*:[0-9a-f ]+ [A-Za-z] (${own}|${implicit})\n" "" strays "${symbols}")
if(NOT strays STREQUAL "")
  message(FATAL_ERROR "The ${ISA} kernels share symbols with other code:\n${strays}")
endif()
