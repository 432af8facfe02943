# Every build compiles these, to keep them in step with the engine. Only one can link them.
foreach(part legacy legacy_mutator mutator reader run)
  add_library(redshank_fuzz_${part}_objects OBJECT ${part}.cpp)
  target_link_libraries(redshank_fuzz_${part}_objects PRIVATE redshank_settings)
  target_include_directories(redshank_fuzz_${part}_objects PRIVATE ..)
endforeach()

if(NOT REDSHANK_SANITIZE STREQUAL "address")
  return()
endif()

function(add_fuzzer name mutator)
  add_executable(redshank_fuzz_${name})
  target_link_libraries(redshank_fuzz_${name} PRIVATE
    redshank_fuzz_${name}_objects redshank_fuzz_${mutator}_objects redshank_engine)
  target_link_options(redshank_fuzz_${name} PRIVATE -fsanitize=fuzzer)

  # It takes most of a fuzzer's time otherwise.
  target_compile_options(redshank_fuzz_${mutator}_objects PRIVATE
    -fno-sanitize=all -fno-sanitize-coverage=inline-8bit-counters,pc-table)
endfunction()

add_fuzzer(legacy legacy_mutator)
add_fuzzer(reader mutator)
add_fuzzer(run mutator)
