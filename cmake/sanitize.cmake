# Builds for `make test-sanitize` and `make fuzz`. They need clang, and the build type None.

if(REDSHANK_SANITIZE STREQUAL "address")
  # A null or a wild pointer faults in any case, and those three checks are slow to compile.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=null,object-size,vptr)
  # The fuzzers need only to know which edges were taken. Their mutator supplies telling numbers.
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
elseif(REDSHANK_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "REDSHANK_SANITIZE is '${REDSHANK_SANITIZE}', but must be address or thread.")
endif()

add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -gline-tables-only)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers})

# The sanitizers' own functions come from the executable, so a library cannot resolve them.
target_link_options(redshank_settings INTERFACE LINKER:-z,undefs)
