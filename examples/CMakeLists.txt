find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp)
tideflow_require("${CLI11_INCLUDE_DIR}" libcli11-dev)

foreach(example fashion_mnist fashion_workers grid_lstm ranking sac_pendulum)
  add_executable(${example} ${example}.cpp)
  set_target_properties(${example} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${example} SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
  target_link_libraries(${example} PRIVATE tideflow::tideflow fmt::fmt)
endforeach()
