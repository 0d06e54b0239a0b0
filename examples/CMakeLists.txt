function(gradus_example name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

gradus_example(tensors gradus::core)
gradus_example(own_model gradus::core)
if(NOT GRADUS_WITH_TEXT OR NOT GRADUS_WITH_HUB)
  return()
endif()

# This one stays a header-only build.
gradus_example(greedy_loop gradus::gradus)

# These generate a few tokens each, so compiling takes far longer than running.
find_package(range-v3 REQUIRED)
foreach(name translate sampling contrastive guidance watermark own_beams extract_json)
  gradus_example(${name} gradus::gradus range-v3::range-v3)
  gradus_build_quickly(${name})
endforeach()

find_package(CLI11 REQUIRED)
add_executable(gradus_cli cli/on_cpu.cpp cli/on_emulated.cpp cli/main.cpp cli/generate.cpp cli/chat.cpp cli/inspect.cpp)
set_target_properties(gradus_cli PROPERTIES OUTPUT_NAME gradus UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(cli/main.cpp cli/generate.cpp cli/chat.cpp cli/inspect.cpp PROPERTIES UNITY_GROUP commands)
set_source_files_properties(cli/on_emulated.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(gradus_cli PRIVATE gradus::gradus CLI11::CLI11)
gradus_share_compiled(gradus_cli)
