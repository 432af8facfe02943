# The GPU kernels go into the library as text, which drivers compile.

# Only the headers of these APIs are needed: their libraries are opened at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
find_path(EGL_INCLUDE_DIR EGL/egl.h REQUIRED)
find_path(GLES_INCLUDE_DIR GLES3/gl31.h REQUIRED)
target_include_directories(redshank_settings SYSTEM INTERFACE
  ${OPENCL_INCLUDE_DIR} ${EGL_INCLUDE_DIR} ${GLES_INCLUDE_DIR})

file(GLOB gpu_kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/gpu/kernels/*.kernel)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${gpu_kernels})
foreach(file IN LISTS gpu_kernels)
  cmake_path(GET file STEM name)
  file(READ ${file} source)
  string(APPEND gpu_sources "{\"${name}\", R\"kernel(${source})kernel\"},\n")
endforeach()
file(CONFIGURE OUTPUT gpu/gpu_sources CONTENT "@gpu_sources@" @ONLY)
set_source_files_properties(src/gpu/dialect.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/gpu)
