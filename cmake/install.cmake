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
