# Turns the entries of components.cmake into targets, each when it is asked for. gradus_INCLUDE_DIR must be set.

cmake_policy(VERSION 3.22)

# gradus_component(<name> ...) describes gradus::<name>:
#   NEEDS        other components
#   PACKAGES     the arguments of one find_package each
#   HEADERS      KEY=file, found as the cache variable GRADUS_<KEY>_INCLUDE_DIR
#   LIBRARIES    KEY=name, found as the cache variable GRADUS_<KEY>_LIBRARY
#   LINK         targets that the packages define
#   OPTIONS      compiler options that the headers cannot do without
#   DEFINITIONS  macros that every file which uses it must see
#   SOURCES      files in include/gradus/compiled. They make it a static library, built only if something links it.
function(gradus_component name)
  set_property(GLOBAL PROPERTY gradus_component_${name} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY gradus_components ${name})
endfunction()

# Defines gradus::<name> and sets the variable `result` to nothing, or else to what was not found.
function(gradus_provide name result)
  set(${result} "" PARENT_SCOPE)
  if(TARGET gradus::${name})
    return()
  endif()
  get_property(entry GLOBAL PROPERTY gradus_component_${name})
  if(NOT entry)
    set(${result} "a gradus that has such a component" PARENT_SCOPE)
    return()
  endif()
  cmake_parse_arguments(arg "" "" "NEEDS;PACKAGES;HEADERS;LIBRARIES;LINK;OPTIONS;DEFINITIONS;SOURCES" ${entry})

  set(missing "")
  set(folders "")
  foreach(other IN LISTS arg_NEEDS)
    gradus_provide(${other} missing_there)
    list(APPEND missing ${missing_there})
    list(APPEND arg_LINK gradus::${other})
  endforeach()
  foreach(package IN LISTS arg_PACKAGES)
    gradus_find_package("${package}")
  endforeach()
  foreach(pair IN LISTS arg_HEADERS)
    gradus_find_file(find_path INCLUDE_DIR ${pair} folders)
  endforeach()
  foreach(pair IN LISTS arg_LIBRARIES)
    gradus_find_file(find_library LIBRARY ${pair} arg_LINK)
  endforeach()
  if(missing)
    list(REMOVE_DUPLICATES missing)
    list(JOIN missing ", " missing)
    set(${result} "${missing}" PARENT_SCOPE)
    return()
  endif()

  if(arg_SOURCES)
    set(target gradus_${name})
    set(scope PUBLIC)
    list(TRANSFORM arg_SOURCES PREPEND ${gradus_INCLUDE_DIR}/gradus/compiled/)
    add_library(${target} STATIC EXCLUDE_FROM_ALL ${arg_SOURCES})
    add_library(gradus::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  else()
    # Imported under add_subdirectory too, so that a library which links it can still export itself.
    set(target gradus::${name})
    set(scope INTERFACE)
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    # Only gradus's own build wants warnings from gradus's headers.
    set_target_properties(${target} PROPERTIES IMPORTED_NO_SYSTEM "${gradus_IS_TOP_LEVEL}")
  endif()
  target_compile_features(${target} ${scope} cxx_std_20)
  target_compile_options(${target} ${scope} ${arg_OPTIONS})
  target_compile_definitions(${target} ${scope} ${arg_DEFINITIONS})
  target_include_directories(${target} ${scope} ${gradus_INCLUDE_DIR})
  target_include_directories(${target} SYSTEM ${scope} ${folders})
  target_link_libraries(${target} ${scope} ${arg_LINK})
endfunction()

# These two add to their caller's list `missing`.
function(gradus_find_package text)
  separate_arguments(arguments UNIX_COMMAND "${text}")
  list(GET arguments 0 package)
  find_package(${arguments} QUIET)
  if(NOT ${package}_FOUND)
    string(REGEX REPLACE " COMPONENTS .*" "" text "${text}")
    set(missing ${missing} "the package ${text}" PARENT_SCOPE)
  endif()
endfunction()

function(gradus_find_file command suffix pair found)
  string(REGEX REPLACE "=.*" "_${suffix}" variable GRADUS_${pair})
  string(REGEX REPLACE ".*=" "" file ${pair})
  # CCCL 3 keeps Thrust in a folder of its own.
  cmake_language(CALL ${command} ${variable} ${file} PATH_SUFFIXES cccl)
  if(${variable})
    set(${found} ${${found}} ${${variable}} PARENT_SCOPE)
  else()
    set(missing ${missing} "${file} (${variable})" PARENT_SCOPE)
  endif()
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/components.cmake)
