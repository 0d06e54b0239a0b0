if(NOT TARGET gradus::compiled)
  message(FATAL_ERROR "The Python module needs GRADUS_WITH_TEXT and GRADUS_WITH_HUB.")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_folder
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folder})

# A wheel serves every Python from 3.10 on. What nanobind cannot do within that stable ABI is a package of its own.
if(SKBUILD)
  set(stable_abi BACKEND_MODULE nanobind_backend)
endif()

# NOMINSIZE keeps the build's own flags. One unit reads the library's headers once.
nanobind_add_module(_native NOMINSIZE PROTECT_STACK NB_SUPPRESS_WARNINGS ${stable_abi}
                    native/module.cpp native/text.cpp native/grammar.cpp native/pipeline.cpp native/requests.cpp
                    native/state.cpp)
set_target_properties(_native PROPERTIES UNITY_BUILD ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/gradus)
get_target_property(runtime _native LINK_LIBRARIES)
# Not gradus::serving, which GRADUS_WITH_SERVING may have left undefined.
target_link_libraries(_native PRIVATE tl::expected)
target_compile_definitions(_native PRIVATE GRADUS_VERSION="${PROJECT_VERSION}")
gradus_binding(_native PyInit_*)

if(SKBUILD)
  add_custom_target(gradus_python)
  add_dependencies(gradus_python _native)
  install(TARGETS _native LIBRARY DESTINATION gradus COMPONENT python)

  option(GRADUS_PYTHON_NEEDS_COMMAND "Fail if the Python package cannot have the command gradus" OFF)
  set(needs "CLI11 (libcli11-dev) and GRADUS_WITH_SERVING")
  find_package(CLI11 QUIET)
  if(CLI11_FOUND AND TARGET gradus::server)
    # In its usual place, so that a compiler cache serves it from any other build.
    add_subdirectory(../cli ${PROJECT_BINARY_DIR}/examples/cli)
    add_dependencies(gradus_python gradus_cli)
    install(TARGETS gradus_cli RUNTIME DESTINATION gradus/bin COMPONENT python)
  elseif(GRADUS_PYTHON_NEEDS_COMMAND)
    message(FATAL_ERROR "The command gradus needs ${needs}.")
  else()
    message(WARNING "The package will lack the command gradus, which needs ${needs}.")
  endif()
  return()
endif()
set_target_properties(${runtime} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# With PYTHONPATH set to <build>/python, the package works without being installed.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/src src/gradus/*.*)
foreach(file IN LISTS files)
  configure_file(src/${file} ${PROJECT_BINARY_DIR}/python/${file} COPYONLY)
endforeach()
