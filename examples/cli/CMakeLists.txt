find_package(CLI11 REQUIRED)

# One unit reads the library's headers once for all the commands.
add_library(gradus_cli_commands OBJECT EXCLUDE_FROM_ALL
            lines.cpp json_parts.cpp csv_source.cpp records.cpp requests.cpp settings.cpp
            generate.cpp task_reader.cpp answerer.cpp answer_writer.cpp chat.cpp inspect.cpp serve.cpp pack.cpp
            on_host.cpp flags.cpp)
set_target_properties(gradus_cli_commands PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(flags.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(gradus_cli_commands PRIVATE gradus::server gradus_emulated CLI11::CLI11)

# A build needs no package that an earlier release did not.
find_path(GRADUS_CSV_INCLUDE_DIR csv.h)
find_library(GRADUS_CSV_LIBRARY csv)
if(GRADUS_CSV_INCLUDE_DIR AND GRADUS_CSV_LIBRARY)
  target_compile_definitions(gradus_cli_commands PRIVATE GRADUS_CLI_WITH_LIBCSV)
  target_include_directories(gradus_cli_commands SYSTEM PRIVATE ${GRADUS_CSV_INCLUDE_DIR})
  target_link_libraries(gradus_cli_commands PRIVATE ${GRADUS_CSV_LIBRARY})
else()
  message(STATUS "The command line will not read CSV, since libcsv was not found")
endif()

add_library(gradus_cli_no_gguf OBJECT EXCLUDE_FROM_ALL on_llama_cpp.cpp)
target_compile_features(gradus_cli_no_gguf PRIVATE cxx_std_20)
if(TARGET gradus::llama_cpp)
  add_library(gradus_cli_gguf OBJECT EXCLUDE_FROM_ALL on_llama_cpp.cpp)
  target_compile_definitions(gradus_cli_gguf PRIVATE GRADUS_CLI_WITH_LLAMA_CPP)
  target_link_libraries(gradus_cli_gguf PUBLIC gradus::llama_cpp PRIVATE gradus::compiled gradus::serving)
  # conda's llama.cpp lies beside newer copies of the system's libraries. The linker sees a mix; the loader does not.
  target_link_options(gradus_cli_gguf INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>)
endif()

add_library(gradus_cli_no_cuda OBJECT EXCLUDE_FROM_ALL on_cuda.cpp)
target_compile_features(gradus_cli_no_cuda PRIVATE cxx_std_20)
add_library(gradus_cli_cuda OBJECT EXCLUDE_FROM_ALL on_cuda.cpp)
target_compile_definitions(gradus_cli_cuda PRIVATE GRADUS_CLI_WITH_CUDA)
target_link_libraries(gradus_cli_cuda PUBLIC gradus_gpu PRIVATE gradus::serving)

# gradus_cli_program(<target> <file with main> gguf|no_gguf [<GPU back end>]) makes a program of the commands.
function(gradus_cli_program target main reader)
  add_executable(${target} ${main})
  target_link_libraries(${target} PRIVATE gradus_cli_commands gradus_cli_${reader})
  if(ARGN)
    target_link_libraries(${target} PRIVATE gradus_cli_cuda ${ARGN})
  elseif(GRADUS_WITH_CUDA)
    target_link_libraries(${target} PRIVATE gradus_cli_cuda gradus_kernels)
  else()
    target_link_libraries(${target} PRIVATE gradus_cli_no_cuda)
  endif()
endfunction()

option(GRADUS_CLI_READS_GGUF "With GRADUS_WITH_LLAMA_CPP, link the command line to llama.cpp" ON)
if(TARGET gradus::llama_cpp AND GRADUS_CLI_READS_GGUF)
  gradus_cli_program(gradus_cli main.cpp gguf)
else()
  gradus_cli_program(gradus_cli main.cpp no_gguf)
endif()
set_target_properties(gradus_cli PROPERTIES OUTPUT_NAME gradus)
