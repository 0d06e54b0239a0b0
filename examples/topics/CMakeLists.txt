# The programs that the manual's topic pages quote, where no lesson fits.
foreach(name generation layers text)
  add_executable(topic_${name} ${name}.cpp)
  target_link_libraries(topic_${name} PRIVATE gradus::compiled)
endforeach()
