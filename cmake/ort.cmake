# ONNX Runtime's C ABI, as a library of its own. Were it part of the engine, loading Redshank would
# capture every client of the real ONNX Runtime in the process.

# All but the entry points. The Python module links these too, to serve libraries of custom operators
# while it exports nothing. The engine hides the parts of src/base that they use, so those are
# compiled in.
list(FILTER ort_sources EXCLUDE REGEX "/entry_points\\.cpp$")
add_library(redshank_ort_objects OBJECT ${ort_sources} src/base/error.cpp src/base/text.cpp
  ${system_folder}/library.cpp ${system_folder}/process.cpp)
target_link_libraries(redshank_ort_objects PUBLIC
  redshank redshank_settings Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(redshank_ort_objects PRIVATE $<$<CONFIG:Release>:-O2>)
redshank_precompile(redshank_ort_objects)

add_library(redshank_ort SHARED src/ort/entry_points.cpp)
target_link_libraries(redshank_ort PRIVATE redshank_ort_objects)
set_target_properties(redshank_ort PROPERTIES OUTPUT_NAME onnxruntime)

if(WIN32)
  target_sources(redshank_ort PRIVATE src/ort/onnxruntime.def ${system_folder}/win32.cpp)
  set_target_properties(redshank_ort PROPERTIES PREFIX "")
  return()
endif()

set_target_properties(redshank_ort PROPERTIES LIBRARY_OUTPUT_DIRECTORY ort INSTALL_RPATH $ORIGIN/..)
if(NOT ANDROID)
  set_target_properties(redshank_ort PROPERTIES SUFFIX .so.1)
endif()

# A client asks the loader for the tag of the very release that it was linked to. With every tag
# defined but empty, and the exports left without a version, any client is satisfied in silence.
# `local: *` would hide the exports too, so the pattern takes only C++ names.
set(tags "REDSHANK { local: _Z*; };\n")
foreach(minor RANGE 40)
  foreach(patch RANGE 5)
    string(APPEND tags "VERS_1.${minor}.${patch} {};\n")
  endforeach()
endforeach()
set(tags_file ${PROJECT_BINARY_DIR}/ort_tags.map)
file(CONFIGURE OUTPUT ${tags_file} CONTENT "${tags}")
set_property(TARGET redshank_ort APPEND PROPERTY LINK_DEPENDS ${tags_file})

# The thread of asynchronous runs may outlive its session, so its code must never be unloaded.
target_link_options(redshank_ort PRIVATE
  LINKER:--version-script=${tags_file} LINKER:-z,nodelete LINKER:--no-undefined)
