# Finds the system libraries. A missing one stops the build with the Debian package to install.

function(tideflow_require found package)
  if(NOT found)
    message(FATAL_ERROR "Tideflow needs the package ${package}. `make setup` installs it.")
  endif()
endfunction()

add_library(tideflow_dependencies INTERFACE)

macro(tideflow_use_package name target package)
  find_package(${name} QUIET)
  tideflow_require("${${name}_FOUND}" ${package})
  target_link_libraries(tideflow_dependencies INTERFACE ${target})
endmacro()

macro(tideflow_use_header name header package)
  find_path(${name}_INCLUDE_DIR ${header})
  tideflow_require("${${name}_INCLUDE_DIR}" ${package})
  target_include_directories(tideflow_dependencies SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
endmacro()

# For a library whose own CMake file is absent, or asks for its command-line tools too.
macro(tideflow_use_library name header package)
  tideflow_use_header(${name} ${header} ${package})
  find_library(${name}_LIBRARY ${name})
  tideflow_require("${${name}_LIBRARY}" ${package})
  target_link_libraries(tideflow_dependencies INTERFACE ${${name}_LIBRARY})
endmacro()

tideflow_use_package(Threads Threads::Threads libc6-dev)
tideflow_use_package(fmt fmt::fmt libfmt-dev)
tideflow_use_package(hwy hwy::hwy libhwy-dev)
tideflow_use_package(nlohmann_json nlohmann_json::nlohmann_json nlohmann-json3-dev)
tideflow_use_package(ZLIB ZLIB::ZLIB zlib1g-dev)
tideflow_use_package(Eigen3 Eigen3::Eigen libeigen3-dev)
tideflow_use_package(JPEG JPEG::JPEG libjpeg-dev)
tideflow_use_package(PNG PNG::PNG libpng-dev)
tideflow_use_library(farmhash farmhash.h libfarmhash-dev)
tideflow_use_library(re2 re2/re2.h libre2-dev)
tideflow_use_library(zip zip.h libzip-dev)
tideflow_use_header(fast_float fast_float/fast_float.h libfast-float-dev)
tideflow_use_header(protozero protozero/pbf_writer.hpp libprotozero-dev)
tideflow_use_header(Random123 Random123/philox.h librandom123-dev)
