# A user's project. It builds the README's program, as it stands there, on an installed Tideflow.
cmake_minimum_required(VERSION 3.25)
project(readme CXX)

find_package(tideflow REQUIRED)

set(readme ${CMAKE_CURRENT_SOURCE_DIR}/../../README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${readme})
file(READ ${readme} text)
string(REGEX REPLACE ".*```cpp\n([^`]*)```.*" "\\1" program "${text}")
file(CONFIGURE OUTPUT readme.cpp CONTENT "@program@" @ONLY)
add_executable(readme ${CMAKE_CURRENT_BINARY_DIR}/readme.cpp)
target_link_libraries(readme PRIVATE tideflow::tideflow)
