find_package(GTest QUIET)
tideflow_require("${GTest_FOUND}" "libgtest-dev libgmock-dev")
find_package(rapidcheck QUIET)
tideflow_require("${rapidcheck_FOUND}" librapidcheck-dev)

# Tests spend their time in the library, so optimising them would only slow the build.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC tideflow GTest::gmock rapidcheck)
tideflow_batch_by_folder(test_support)

# The sanitizers are too slow to run every instruction set.
if(TIDEFLOW_SANITIZE)
  set(instruction_sets "")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(instruction_sets avx512 avx2 portable)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(instruction_sets neon portable)
endif()

# One program per folder of tests. Those that test kernels run once per instruction set.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  set(sources ${test_sources})
  list(FILTER sources INCLUDE REGEX "^${folder}/")
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support)
  tideflow_batch_by_folder(${folder}_tests)

  if(instruction_sets AND folder MATCHES "^(cpu|ops)$")
    foreach(isa IN LISTS instruction_sets)
      add_test(NAME ${folder}.${isa} COMMAND ${folder}_tests --gtest_brief=1)
      set_tests_properties(${folder}.${isa} PROPERTIES ENVIRONMENT TIDEFLOW_ISA=${isa}
                                                       SKIP_RETURN_CODE 77)
    endforeach()
  elseif(TIDEFLOW_SANITIZE AND folder STREQUAL "ops")
    # It takes longer than all the others together, so it is split to use every core.
    foreach(shard RANGE 3)
      add_test(NAME ops.${shard} COMMAND ops_tests --gtest_brief=1)
      set_tests_properties(ops.${shard} PROPERTIES
                           ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
    endforeach()
  else()
    add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
  endif()
endforeach()

add_subdirectory(fuzz)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets)

# So that the tests can make each of these calls fail in turn.
target_link_options(checkpoint_tests PRIVATE LINKER:--wrap=write,--wrap=fsync,--wrap=rename)
target_compile_definitions(checkpoint_tests
                           PRIVATE TIDEFLOW_TEST_FILES="${CMAKE_CURRENT_SOURCE_DIR}/checkpoint/files")

# The tests of several workers run again in real processes.
if(TIDEFLOW_USE_MPI)
  add_test(NAME distribute.workers
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:distribute_tests>
                   --gtest_brief=1 --gtest_filter=Workers.*)
  # Open MPI must be told to run as root and on few cores, and never frees what it holds.
  set(for_open_mpi OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      ASAN_OPTIONS=detect_leaks=0)
  set_tests_properties(distribute.workers PROPERTIES ENVIRONMENT "${for_open_mpi}" TIMEOUT 300)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT TIDEFLOW_SANITIZE AND NOT TIDEFLOW_SANITIZE_THREADS)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
  add_test(NAME readme COMMAND ${CMAKE_CTEST_COMMAND}
           --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/installed installed
           --build-generator ${CMAKE_GENERATOR}
           --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
           --test-command readme)
  set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
  set_tests_properties(readme PROPERTIES FIXTURES_REQUIRED installed)
endif()
