find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

# Only a package is stripped, so that profilers can name the functions in any other build.
if(NOT SKBUILD)
  set(keep_symbols NOSTRIP)
endif()

file(GLOB module_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${keep_symbols} ${module_sources})
target_link_libraries(_core PRIVATE redshank redshank_ort_objects redshank_settings Python::NumPy)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN)
add_dependencies(_core redshank_ort)

install(TARGETS _core redshank LIBRARY DESTINATION redshank COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS redshank_ort LIBRARY DESTINATION redshank/ort COMPONENT python EXCLUDE_FROM_ALL)
