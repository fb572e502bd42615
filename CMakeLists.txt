cmake_minimum_required(VERSION 3.20)
project(polyakit VERSION 0.1.0 LANGUAGES CXX)

option(POLYAKIT_PYTHON "Build the Python extension modules" OFF)
option(POLYAKIT_DEVELOP "Build tests and examples, treat warnings as errors, put modules in the source tree" OFF)

if(POLYAKIT_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  # Where pip puts pybind11, Eigen and Boost.
  list(APPEND CMAKE_PREFIX_PATH "${Python_SITELIB}" "${Python_SITELIB}/cmeel.prefix")
endif()

include(cmake/dependencies.cmake)

add_library(polyakit INTERFACE)
add_library(polyakit::polyakit ALIAS polyakit)
target_compile_features(polyakit INTERFACE cxx_std_17)
target_include_directories(polyakit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(polyakit INTERFACE polyakit::dependencies)

if(POLYAKIT_DEVELOP)
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
  enable_testing()
  add_custom_target(programs)
  add_subdirectory(tests/cpp)
endif()

if(POLYAKIT_PYTHON)
  add_subdirectory(bindings)
  if(POLYAKIT_DEVELOP) # The command that an install would provide.
    file(GENERATE OUTPUT bin/polyakit CONTENT "#!/bin/sh\nexec python -m polyakit \"$@\"\n"
      FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endif()
endif()
