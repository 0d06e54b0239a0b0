find_package(CLI11 REQUIRED)

set(commands generate.cpp task_reader.cpp answerer.cpp answer_writer.cpp chat.cpp inspect.cpp)
add_library(gradus_cli_hot OBJECT EXCLUDE_FROM_ALL on_cpu.cpp ${commands})
set_target_properties(gradus_cli_hot PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${commands} PROPERTIES UNITY_GROUP commands)
target_link_libraries(gradus_cli_hot PRIVATE gradus::serving)
gradus_share_compiled(gradus_cli_hot)

# No time is spent in these, so they are not optimised.
add_library(gradus_cli_cold OBJECT EXCLUDE_FROM_ALL on_emulated.cpp flags.cpp)
set_source_files_properties(flags.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(gradus_cli_cold PRIVATE gradus::serving CLI11::CLI11)
gradus_build_quickly(gradus_cli_cold)

add_library(gradus_cli_no_gguf OBJECT EXCLUDE_FROM_ALL on_llama_cpp.cpp)
target_compile_features(gradus_cli_no_gguf PRIVATE cxx_std_20)
if(TARGET gradus::llama_cpp)
  add_library(gradus_cli_gguf OBJECT EXCLUDE_FROM_ALL on_llama_cpp.cpp)
  target_compile_definitions(gradus_cli_gguf PRIVATE GRADUS_CLI_WITH_LLAMA_CPP)
  target_link_libraries(gradus_cli_gguf PUBLIC gradus::llama_cpp PRIVATE gradus::serving)
  gradus_build_quickly(gradus_cli_gguf)
  # conda's llama.cpp lies beside newer copies of the system's libraries. The linker sees a mix; the loader does not.
  target_link_options(gradus_cli_gguf INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>)
endif()

# gradus_cli_program(<target> <file with main> gguf|no_gguf) makes a program of the commands.
function(gradus_cli_program target main reader)
  add_executable(${target} ${main})
  # Of an inline function the linker keeps the first copy, which must be an optimised one.
  target_link_options(${target} PRIVATE $<TARGET_OBJECTS:gradus_compiled> $<TARGET_OBJECTS:gradus_emulated>)
  target_link_libraries(${target} PRIVATE gradus_cli_hot gradus_cli_cold gradus_cli_${reader})
endfunction()

option(GRADUS_CLI_READS_GGUF "With GRADUS_WITH_LLAMA_CPP, link the command line to llama.cpp" ON)
if(TARGET gradus::llama_cpp AND GRADUS_CLI_READS_GGUF)
  gradus_cli_program(gradus_cli main.cpp gguf)
else()
  gradus_cli_program(gradus_cli main.cpp no_gguf)
endif()
set_target_properties(gradus_cli PROPERTIES OUTPUT_NAME gradus)
