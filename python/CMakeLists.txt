# Builds the extension, and lays out a package in this folder of the build tree, so that
# PYTHONPATH=<build folder>/python imports it without installing.

if(NOT SKBUILD AND NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
tideflow_require("${Python_FOUND}" python3-dev)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tideflow)

file(GLOB binding_sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_DOMAIN tideflow NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_core PRIVATE tideflow tideflow_commands)
target_compile_definitions(_core PRIVATE TIDEFLOW_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
tideflow_batch_by_folder(_core)

file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     tideflow/*.py tideflow/py.typed)
foreach(file IN LISTS package_files)
  get_filename_component(folder ${CMAKE_CURRENT_BINARY_DIR}/${file} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

# Writing the stubs imports the extension, which a plain interpreter cannot do under a sanitizer.
if(NOT TIDEFLOW_SANITIZE)
  nanobind_add_stub(tideflow_stubs MODULE tideflow._core RECURSIVE INCLUDE_PRIVATE
                    OUTPUT_PATH ${package} OUTPUT ${package}/_core/__init__.pyi
                    PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS _core)
endif()

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION tideflow)
  install(DIRECTORY ${package}/_core DESTINATION tideflow)
endif()
