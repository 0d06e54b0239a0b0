if(NOT GRADUS_WITH_HUB)
  return()
endif()

add_executable(hub_resolve resolve.cpp)
target_compile_options(hub_resolve PRIVATE -O0)
target_link_libraries(hub_resolve PRIVATE gradus_shared_hub)
add_test(NAME hub COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_hub.py)
set_tests_properties(hub PROPERTIES ENVIRONMENT HUB_RESOLVE=$<TARGET_FILE:hub_resolve> TIMEOUT 600)
