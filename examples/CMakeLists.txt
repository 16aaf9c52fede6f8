find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp)
tideflow_require("${CLI11_INCLUDE_DIR}" libcli11-dev)

add_executable(fashion_mnist fashion_mnist.cpp)
target_include_directories(fashion_mnist SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(fashion_mnist PRIVATE tideflow::tideflow fmt::fmt)
