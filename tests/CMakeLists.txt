find_package(GTest QUIET)
tideflow_require("${GTest_FOUND}" "libgtest-dev and libgmock-dev")
find_package(rapidcheck QUIET)
tideflow_require("${rapidcheck_FOUND}" librapidcheck-dev)

# Tests spend their time in the library, so optimising them would only slow the build.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC tideflow GTest::gmock GTest::gtest_main rapidcheck)

# One program per folder of tests.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(source IN LISTS test_sources)
  cmake_path(GET source PARENT_PATH folder)
  if(NOT TARGET ${folder}_tests)
    add_executable(${folder}_tests)
    target_link_libraries(${folder}_tests PRIVATE test_support)
    add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
  endif()
  target_sources(${folder}_tests PRIVATE ${source})
endforeach()
