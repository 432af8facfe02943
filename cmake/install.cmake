# What `cmake --install` installs: the headers, the libraries, and packages for CMake and pkg-config.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(NOT WIN32)
  set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  target_link_options(redshank PRIVATE LINKER:--version-script=${exports})
  set_property(TARGET redshank APPEND PROPERTY LINK_DEPENDS ${exports})
endif()

# The API is stable in source only, so each minor version has its own SONAME. The Python package
# carries a private copy instead, since a wheel cannot hold the symbolic links that versions need.
if(NOT REDSHANK_BUILD_PYTHON)
  set_target_properties(redshank PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/redshank)
set(version_file ${PROJECT_BINARY_DIR}/redshank-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)

install(TARGETS redshank EXPORT redshank INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# In a folder that the loader does not search, so that it shadows no installed ONNX Runtime.
install(TARGETS redshank_ort DESTINATION ${CMAKE_INSTALL_LIBDIR}/redshank)
install(DIRECTORY include/redshank TYPE INCLUDE)
install(EXPORT redshank NAMESPACE redshank:: FILE redshank-config.cmake DESTINATION ${package_dir})
install(FILES ${version_file} DESTINATION ${package_dir})

# Its paths are relative, so it holds for whatever prefix `cmake --install` is given.
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH prefix_from_pkgconfig /prefix/${pkgconfig_dir} /prefix)
configure_file(${CMAKE_CURRENT_LIST_DIR}/redshank.pc.in redshank.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/redshank.pc DESTINATION ${pkgconfig_dir})
