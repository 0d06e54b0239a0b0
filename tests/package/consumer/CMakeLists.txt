# A project that uses gradus: an installed one, or else the repository at `url`. The tests give it a main.cpp.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(NOT url)
  find_package(gradus 0.2 REQUIRED)
else()
  include(FetchContent)
  FetchContent_Declare(gradus GIT_REPOSITORY ${url} GIT_TAG ${commit})
  FetchContent_MakeAvailable(gradus)
endif()

add_executable(app main.cpp)
target_link_libraries(app PRIVATE gradus::gradus)
