# Installs Redshank, builds the example against what was installed, with CMake and with pkg-config,
# and runs both.

macro(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output ECHO_OUTPUT_VARIABLE
                  COMMAND_ERROR_IS_FATAL ANY)
endmacro()

file(REMOVE_RECURSE ${WORK})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/prefix)
run(${CMAKE_COMMAND} -S ${EXAMPLE} -B ${WORK}/build -G ${GENERATOR}
    -DCMAKE_MAKE_PROGRAM=${MAKE_PROGRAM} -DCMAKE_CXX_COMPILER=${COMPILER}
    -DCMAKE_CXX_FLAGS=${FLAGS} -DCMAKE_PREFIX_PATH=${WORK}/prefix)
run(${CMAKE_COMMAND} --build ${WORK}/build)

set(ENV{PKG_CONFIG_PATH} ${WORK}/prefix/${LIBDIR}/pkgconfig)
run(${PKG_CONFIG} --cflags --libs redshank)
separate_arguments(flags UNIX_COMMAND "${FLAGS} ${output}")
run(${COMPILER} -std=c++20 ${EXAMPLE}/run_model.cpp ${flags} -Wl,-rpath,${WORK}/prefix/${LIBDIR}
    -o ${WORK}/run_model)

run(${WRITE_MODEL} ${WORK}/model.onnx)
foreach(program build/run_model run_model)
  run(${WORK}/${program} ${WORK}/model.onnx)
  if(NOT output STREQUAL "y: float32[1][2] 4 6\n")
    message(FATAL_ERROR "${program} printed the wrong result.")
  endif()
endforeach()
