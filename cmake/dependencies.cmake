# Defines polyakit::dependencies: Eigen, Boost's headers, GMP and threads.
# If one is missing, it sets polyakit_NOT_FOUND_MESSAGE instead.
function(polyakit_find_dependencies)
  set(missing "")
  set(includes "")
  set(libraries "")
  macro(polyakit_lacks what apt dnf conda)
    string(APPEND missing "polyakit needs ${what}. Install ${apt} (Debian, Ubuntu), ${dnf} (Fedora, RHEL) or "
      "${conda} (conda-forge), or add its folder to CMAKE_PREFIX_PATH.\n")
  endmacro()

  # A program must not mix two copies, so a project's own Eigen and Boost come first.
  if(TARGET Eigen3::Eigen)
    list(APPEND libraries Eigen3::Eigen)
  else()
    find_path(POLYAKIT_EIGEN_INCLUDE Eigen/Core PATH_SUFFIXES eigen3)
    list(APPEND includes ${POLYAKIT_EIGEN_INCLUDE})
    if(NOT POLYAKIT_EIGEN_INCLUDE)
      polyakit_lacks("Eigen 3.4 or later" libeigen3-dev eigen3-devel eigen)
    endif()
  endif()

  if(TARGET Boost::headers)
    list(APPEND libraries Boost::headers)
  else()
    find_path(POLYAKIT_BOOST_INCLUDE boost/random/normal_distribution.hpp)
    list(APPEND includes ${POLYAKIT_BOOST_INCLUDE})
    if(NOT POLYAKIT_BOOST_INCLUDE)
      polyakit_lacks("Boost's headers" libboost-dev boost-devel libboost-headers)
    endif()
  endif()

  find_path(POLYAKIT_GMP_INCLUDE gmpxx.h)
  find_library(POLYAKIT_GMP gmp)
  find_library(POLYAKIT_GMPXX gmpxx)
  if(NOT (POLYAKIT_GMP_INCLUDE AND POLYAKIT_GMP AND POLYAKIT_GMPXX))
    polyakit_lacks("GMP with its C++ header gmpxx.h" libgmp-dev gmp-devel gmp)
  endif()

  if(missing)
    set(polyakit_NOT_FOUND_MESSAGE "${missing}" PARENT_SCOPE)
    return()
  endif()
  find_package(Threads REQUIRED)
  add_library(polyakit::dependencies INTERFACE IMPORTED)
  target_include_directories(polyakit::dependencies INTERFACE ${includes} ${POLYAKIT_GMP_INCLUDE})
  target_link_libraries(polyakit::dependencies INTERFACE
    ${libraries} ${POLYAKIT_GMPXX} ${POLYAKIT_GMP} Threads::Threads)
endfunction()

if(NOT TARGET polyakit::dependencies)
  polyakit_find_dependencies()
endif()
