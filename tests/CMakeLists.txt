add_compile_options($<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:-Werror>)
set(GRADUS_TEST_PYTHON python3 CACHE STRING "A Python with the packages of tests/requirements.txt")

find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(catch_main STATIC support/catch_main.cpp)
  target_compile_options(catch_main PRIVATE -O0)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2 gradus::core)
else()
  add_library(catch_main ALIAS Catch2::Catch2WithMain)
endif()

find_package(xtensor REQUIRED)
add_library(gradus_xtensor INTERFACE)
target_link_libraries(gradus_xtensor INTERFACE xtensor)
if(xtensor_VERSION VERSION_LESS 0.26 AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
  target_compile_options(gradus_xtensor INTERFACE -fno-relaxed-template-template-args -Wno-deprecated)
endif()

# gradus_test(<name> SOURCES <file>... [LIBRARIES <target>...]) makes the program test_<name>.
# Its files are compiled as one unit and lightly optimised, because compiling costs more than running.
function(gradus_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  set_target_properties(test_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(test_${name} PRIVATE -O1)
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(test_${name} PRIVATE GRADUS_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(test_${name} PRIVATE catch_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# Runs test_<name> again on the instruction sets below the machine's best.
function(gradus_test_each_isa name)
  foreach(isa baseline avx2)
    add_test(NAME ${name}_${isa} COMMAND test_${name} ${ARGN})
    set_tests_properties(${name}_${isa} PROPERTIES ENVIRONMENT GRADUS_MAX_ISA=${isa})
  endforeach()
endfunction()

# Stands for a test whose package is missing. It skips aloud, or fails where CI is set.
function(gradus_missing_test name package)
  add_test(NAME ${name} COMMAND sh -c [[echo "SKIPPED, for want of $0" && test -z "$CI" && exit 77]] ${package})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# gradus_benchmark(<name> SOURCES <file>... [LIBRARIES <target>...]) makes bench_<name>, which is built on request.
function(gradus_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(bench_${name} PRIVATE ${arg_LIBRARIES})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt bench/*/CMakeLists.txt)
foreach(list_file IN LISTS folders)
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
