if(NOT GRADUS_WITH_TEXT)
  return()
endif()

find_package(Threads REQUIRED)
gradus_test(text SOURCES encoding.cpp decoding.cpp loading.cpp patterns.cpp settings.cpp tiktoken.cpp LIBRARIES gradus_shared_text Threads::Threads)

add_executable(text_probe probe.cpp)
target_link_libraries(text_probe PRIVATE gradus_shared_text)
foreach(group trained configured published)
  add_test(NAME text_parity_${group}
           COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/parity.py $<TARGET_FILE:text_probe> ${group})
  set_tests_properties(text_parity_${group} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()
