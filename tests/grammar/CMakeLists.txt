if(NOT GRADUS_WITH_TEXT)
  return()
endif()

find_package(Threads REQUIRED)
gradus_test(grammar SOURCES gbnf.cpp json_schema.cpp kbnf.cpp limits.cpp masks.cpp matcher.cpp regex.cpp
            LIBRARIES gradus_shared_text Threads::Threads)

# The comparisons with Python packages, and the benchmarks, all go through this program.
add_executable(grammar_driver driver.cpp)
target_link_libraries(grammar_driver PRIVATE gradus_shared_text)

function(gradus_grammar_check name script)
  add_test(NAME grammar_${name}
           COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:grammar_driver> ${ARGN})
  set_tests_properties(grammar_${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

gradus_grammar_check(real_schemas test_json_schema.py real)
gradus_grammar_check(random_schemas test_json_schema.py random)
gradus_grammar_check(conditions test_json_schema.py conditions)
gradus_grammar_check(against_re test_peers.py re)
gradus_grammar_check(against_kbnf test_peers.py kbnf)
