# The `tideflow` command. Its code is a library, which the Python package calls too.

find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp)
tideflow_require("${CLI11_INCLUDE_DIR}" libcli11-dev)

file(GLOB command_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main.cpp$")
add_library(tideflow_commands STATIC ${command_sources})
target_include_directories(tideflow_commands PUBLIC .)
target_include_directories(tideflow_commands SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_compile_definitions(tideflow_commands PRIVATE TIDEFLOW_VERSION="${PROJECT_VERSION}")
target_link_libraries(tideflow_commands PRIVATE tideflow fmt::fmt nlohmann_json::nlohmann_json)
# Its time goes into the library, and the parser of arguments is slow to optimise.
target_compile_options(tideflow_commands PRIVATE -O1)
tideflow_batch_by_folder(tideflow_commands)

if(NOT SKBUILD)
  add_executable(tideflow_command main.cpp)
  set_target_properties(tideflow_command PROPERTIES OUTPUT_NAME tideflow UNITY_BUILD OFF)
  target_link_libraries(tideflow_command PRIVATE tideflow_commands)
  install(TARGETS tideflow_command)
endif()
