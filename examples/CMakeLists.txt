function(gradus_example name)
  add_executable(${name} lessons/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

gradus_example(tensors gradus::core)
gradus_example(own_model gradus::core)
gradus_example(own_transformer gradus::core)
set_property(TARGET tensors own_model own_transformer APPEND PROPERTY COMPILE_OPTIONS -O0)
if(NOT GRADUS_WITH_TEXT OR NOT GRADUS_WITH_HUB)
  return()
endif()

# This one stays a header-only build.
gradus_example(greedy_loop gradus::gradus)
target_compile_options(greedy_loop PRIVATE -O1)

# These generate a few tokens each, so compiling takes far longer than running.
find_package(range-v3 REQUIRED)
foreach(name translate sampling contrastive guidance watermark own_beams extract_json)
  gradus_example(${name} gradus::gradus range-v3::range-v3)
  gradus_build_quickly(${name})
endforeach()

if(GRADUS_WITH_SERVING)
  gradus_example(serve gradus::gradus gradus::serving)
  gradus_build_quickly(serve)
  add_subdirectory(c_api)
  add_subdirectory(cli)
  add_subdirectory(mpi)
endif()
