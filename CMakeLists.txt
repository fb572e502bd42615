cmake_minimum_required(VERSION 3.21)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(polyakit VERSION ${version} LANGUAGES CXX)

option(POLYAKIT_PYTHON "Build the Python extension modules" OFF)
option(POLYAKIT_DEVELOP "Build tests and examples, treat warnings as errors, put modules in the source tree" OFF)
option(POLYAKIT_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})

if(POLYAKIT_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  # Where pip puts pybind11, Eigen and Boost.
  list(APPEND CMAKE_PREFIX_PATH "${Python_SITELIB}")
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /cmeel.prefix OUTPUT_VARIABLE pip_prefixes)
  list(APPEND CMAKE_PREFIX_PATH ${pip_prefixes})
endif()

include(cmake/dependencies.cmake)
if(NOT TARGET polyakit::dependencies)
  message(FATAL_ERROR "${polyakit_NOT_FOUND_MESSAGE}")
endif()

add_library(polyakit INTERFACE)
add_library(polyakit::polyakit ALIAS polyakit)
target_compile_features(polyakit INTERFACE cxx_std_17)
target_include_directories(polyakit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(polyakit INTERFACE polyakit::dependencies)

include(cmake/compiled.cmake)
polyakit_compiled_library(polyakit_compiled ${PROJECT_SOURCE_DIR}/src)
add_library(polyakit::compiled ALIAS polyakit_compiled)

if(POLYAKIT_INSTALL)
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(polyakit-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(DIRECTORY include/polyakit DESTINATION include)
  install(DIRECTORY src DESTINATION share/cmake/polyakit)
  install(TARGETS polyakit EXPORT polyakit-targets INCLUDES DESTINATION include)
  install(EXPORT polyakit-targets NAMESPACE polyakit:: DESTINATION share/cmake/polyakit)
  install(FILES cmake/polyakit-config.cmake cmake/dependencies.cmake cmake/compiled.cmake
    ${PROJECT_BINARY_DIR}/polyakit-config-version.cmake DESTINATION share/cmake/polyakit)
endif()

if(POLYAKIT_DEVELOP)
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
  enable_testing()
  add_custom_target(programs)
  add_subdirectory(tests/cpp)
  add_subdirectory(benchmarks)
endif()

if(POLYAKIT_PYTHON)
  add_subdirectory(bindings)
  if(POLYAKIT_DEVELOP) # The command that an install would provide.
    file(GENERATE OUTPUT bin/polyakit CONTENT "#!/bin/sh\nexec python -m polyakit \"$@\"\n"
      FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endif()
endif()
