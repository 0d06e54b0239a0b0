function(gradus_lesson name)
  add_executable(${name} lessons/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

foreach(name shapes tensors attention own_model own_transformer)
  gradus_lesson(${name} gradus_shared_core)
endforeach()
if(NOT TARGET gradus::compiled)
  return()
endif()

find_package(range-v3 REQUIRED)
foreach(name first_text first_chat greedy_loop fast_loop translate sampling contrastive guidance watermark own_beams
             own_strategy extract_json thrust_step call_tools pack_model)
  gradus_lesson(${name} gradus::compiled range-v3::range-v3)
endforeach()

# The README's loop as examples/run first shows it. It waits for only the part of gradus::compiled that it needs.
set(part "$<FILTER:$<TARGET_OBJECTS:gradus_compiled>,INCLUDE,/(checkpoints|kernels|models|runtime)[.]cpp>")
add_executable(first_run lessons/greedy_loop.cpp)
target_compile_definitions(first_run PRIVATE GRADUS_COMPILED)
target_link_libraries(first_run PRIVATE gradus::gradus)
target_link_options(first_run PRIVATE "${part}")
set_target_properties(first_run PROPERTIES LINK_DEPENDS "${part}")
if(NOT CMAKE_GENERATOR MATCHES Ninja) # Only Ninja can make a part of a target.
  add_dependencies(first_run gradus_compiled)
endif()

add_subdirectory(topics)
add_subdirectory(whisper)

if(GRADUS_WITH_SERVING)
  gradus_lesson(own_family gradus::compiled gradus::serving)
  gradus_lesson(serve gradus::compiled gradus::serving)
  gradus_lesson(own_server gradus::server)
  add_subdirectory(c_api)
  add_subdirectory(cli)
  add_subdirectory(mpi)
endif()
