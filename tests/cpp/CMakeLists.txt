# Assertions stay on, and -O1 keeps the build short.
polyakit_compiled_library(polyakit_checked ${PROJECT_SOURCE_DIR}/src)
target_compile_options(polyakit_checked PUBLIC -O1 -UNDEBUG)
target_compile_definitions(polyakit_checked PUBLIC EIGEN_RUNTIME_NO_MALLOC)

# One program a file, the examples too.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp detail/*_test.cpp ${PROJECT_SOURCE_DIR}/examples/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE polyakit_checked)
  add_dependencies(programs ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
