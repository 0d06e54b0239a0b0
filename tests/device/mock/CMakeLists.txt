add_library(mock_headers INTERFACE)
target_include_directories(mock_headers INTERFACE include)
target_link_libraries(mock_headers INTERFACE gradus::compiled)
set(common control.cpp cublas.cpp memory.cpp runtime.cpp)

# The sanitizers' preset has a runtime for these hooks already.
set(checks_accesses 0)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES -fsanitize)
  set(checks_accesses 1)
endif()

add_library(mock_with_fibers OBJECT ${common} fibers.cpp)
target_compile_definitions(mock_with_fibers PRIVATE GRADUS_MOCK_CHECKS_ACCESSES=${checks_accesses})
target_link_libraries(mock_with_fibers PUBLIC mock_headers Boost::context)

# It goes first in a link, so that of each inline function the copy with the checks is kept.
add_library(mock_backend OBJECT backend.cpp)
target_compile_options(mock_backend PRIVATE -O1)
target_link_libraries(mock_backend PUBLIC mock_headers)

if(checks_accesses)
  target_compile_options(mock_backend PRIVATE -fsanitize=kernel-address,alignment -fsanitize-undefined-trap-on-error)

  add_library(mock_backend_for_races OBJECT backend.cpp ${common} threads.cpp)
  target_compile_options(mock_backend_for_races PRIVATE -O1 -g1 -fsanitize=thread)
  target_link_options(mock_backend_for_races PUBLIC -fsanitize=thread)
  target_link_libraries(mock_backend_for_races PUBLIC mock_headers)
endif()
