# `cmake --install` gives the library, its headers, and a package for `find_package(tideflow)`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tideflow)
configure_package_config_file(cmake/tideflowConfig.cmake.in tideflowConfig.cmake
                              INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(tideflowConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS tideflow)
install(DIRECTORY include/tideflow TYPE INCLUDE)
install(FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/tideflowConfig.cmake
              ${PROJECT_BINARY_DIR}/tideflowConfigVersion.cmake DESTINATION ${package_folder})

# `cpack` makes a Debian package of that.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_OUTPUT_FILE_PREFIX ${PROJECT_SOURCE_DIR}/dist)
set(CPACK_PACKAGE_CONTACT "The Tideflow developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The library is static, so a program that links it needs all that it was built with.
list(JOIN tideflow_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
include(CPack)
