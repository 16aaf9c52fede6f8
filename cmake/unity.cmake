# In a unity build, files of one folder are compiled together, so that their headers are parsed
# once. File-local names must therefore be unique within a folder.

function(tideflow_batch_by_folder target)
  if(NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  set(largest_batch 14)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # Such a file includes itself once per instruction set, so it stays alone.
    file(STRINGS ${source} includes_itself REGEX "^#include <hwy/foreach_target.h>")
    if(NOT includes_itself)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      list(LENGTH seen_in_${folder} position)
      list(APPEND seen_in_${folder} ${source})
      math(EXPR batch "${position} / ${largest_batch}")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
    endif()
  endforeach()
endfunction()

if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes an included source file for a header, where a file-local type would be a mistake.
  add_compile_options(-Wno-subobject-linkage)
endif()
