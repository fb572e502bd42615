# Defines polyakit::dependencies: Eigen, Boost's headers, GMP and threads.
if(TARGET polyakit::dependencies)
  return()
endif()

find_package(Threads REQUIRED)
find_path(POLYAKIT_EIGEN_INCLUDE Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
find_path(POLYAKIT_BOOST_INCLUDE boost/random/normal_distribution.hpp REQUIRED)
find_path(POLYAKIT_GMP_INCLUDE gmpxx.h REQUIRED)
find_library(POLYAKIT_GMP gmp REQUIRED)
find_library(POLYAKIT_GMPXX gmpxx REQUIRED)

add_library(polyakit::dependencies INTERFACE IMPORTED)
target_include_directories(polyakit::dependencies INTERFACE
  ${POLYAKIT_EIGEN_INCLUDE} ${POLYAKIT_BOOST_INCLUDE} ${POLYAKIT_GMP_INCLUDE})
target_link_libraries(polyakit::dependencies INTERFACE ${POLYAKIT_GMPXX} ${POLYAKIT_GMP} Threads::Threads)
