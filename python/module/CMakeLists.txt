find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

# Only a package is stripped, so that profilers can name the functions in any other build.
if(NOT SKBUILD)
  set(keep_symbols NOSTRIP)
endif()

file(GLOB module_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${keep_symbols} ${module_sources})
target_link_libraries(_core PRIVATE redshank redshank_ort_objects redshank_settings Python::NumPy)
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
redshank_precompile(_core <nanobind/nanobind.h>)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN)
add_dependencies(_core redshank_ort)

install(TARGETS _core redshank LIBRARY DESTINATION redshank COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS redshank_ort LIBRARY DESTINATION redshank/ort COMPONENT python EXCLUDE_FROM_ALL)

# A wheel holds these libraries, so it carries their notices, which Debian and Ubuntu keep here.
if(SKBUILD_STATE STREQUAL "wheel")
  foreach(package libfmt-dev libjpeg-dev libprotozero-dev libre2-dev libstb-dev libutf8proc-dev
                  libxxhash-dev nlohmann-json3-dev)
    install(FILES /usr/share/doc/${package}/copyright RENAME ${package}.txt OPTIONAL
            DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python EXCLUDE_FROM_ALL)
  endforeach()
endif()
