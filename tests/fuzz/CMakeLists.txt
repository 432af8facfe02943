# Every build compiles these, to keep them in step with the engine. Only one can link them.
add_library(redshank_fuzz_mutator OBJECT mutator.cpp)
target_link_libraries(redshank_fuzz_mutator PRIVATE redshank_settings)
target_include_directories(redshank_fuzz_mutator PRIVATE ..)
if(REDSHANK_SANITIZE STREQUAL "address")
  # It takes most of a fuzzer's time otherwise.
  target_compile_options(redshank_fuzz_mutator PRIVATE
    -fno-sanitize=all -fno-sanitize-coverage=inline-8bit-counters,pc-table)
endif()

foreach(fuzzer legacy reader run)
  set(objects redshank_fuzz_${fuzzer}_objects)
  add_library(${objects} OBJECT ${fuzzer}.cpp)
  target_link_libraries(${objects} PRIVATE redshank_settings)
  target_include_directories(${objects} PRIVATE ..)

  if(REDSHANK_SANITIZE STREQUAL "address")
    add_executable(redshank_fuzz_${fuzzer})
    target_link_libraries(redshank_fuzz_${fuzzer} PRIVATE ${objects} redshank_engine)
    if(NOT fuzzer STREQUAL "legacy")
      target_link_libraries(redshank_fuzz_${fuzzer} PRIVATE redshank_fuzz_mutator)
    endif()
    target_link_options(redshank_fuzz_${fuzzer} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()
