# The targets see private headers, in order to write the checksums that each format wants.
add_library(fuzz_targets STATIC checkpoint_targets.cpp data_targets.cpp model_targets.cpp programs.cpp)
target_include_directories(fuzz_targets PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fuzz_targets PUBLIC TIDEFLOW_TESTS="${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(fuzz_targets PUBLIC tideflow tideflow_dependencies)
tideflow_batch_by_folder(fuzz_targets)

# Every build of the tests compiles these, so that they are kept up and linted.
add_library(fuzz_driver OBJECT fuzzer.cpp json_mutation.cpp)
target_link_libraries(fuzz_driver PUBLIC fuzz_targets)

if(TIDEFLOW_FUZZ)
  # The fuzzer is to explore the library, and not these.
  target_compile_options(fuzz_targets PRIVATE -fno-sanitize=fuzzer-no-link)
  target_compile_options(fuzz_driver PRIVATE -fno-sanitize=all)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_driver)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
