find_package(pybind11 CONFIG REQUIRED)

# Each module must run on every processor of its level, whatever a site's CXXFLAGS say of this one.
string(REGEX REPLACE " (-m(arch|cpu)=native|-xHost|-m(avx|fma|sse[34]|ssse3|bmi|f16c|lzcnt|movbe|popcnt)[^ ]*)" ""
  CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS}")

function(polyakit_module name level)
  pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  if(NOT level STREQUAL "baseline")
    target_compile_options(${name} PRIVATE -march=x86-64-${level})
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(${name} PRIVATE -march=x86-64)
  endif()
  target_link_libraries(${name} PRIVATE polyakit::polyakit)
  target_compile_definitions(${name} PRIVATE POLYAKIT_MODULE=${name} POLYAKIT_COMPILED)
  target_compile_options(${name} PRIVATE -fno-math-errno)
  # Eigen's unrolled AVX-512 solves and products are slow to compile, and GCC warns inside them.
  target_compile_definitions(${name} PRIVATE EIGEN_USE_AVX512_TRSM_KERNELS=0 EIGEN_USE_AVX512_GEMM_KERNELS=0)
  # Two instruction sets in one process must never share an inline function.
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(${name} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  endif()
  if(POLYAKIT_DEVELOP)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/polyakit)
  endif()
  install(TARGETS ${name} DESTINATION polyakit)
endfunction()

# The reduction gains little from wide vectors, so it is built once.
polyakit_module(_exact baseline exact.cpp ../src/common.cpp ../src/exact.cpp)

if(NOT POLYAKIT_LEVELS)
  set(POLYAKIT_LEVELS "$ENV{POLYAKIT_LEVELS}")
endif()
if(NOT POLYAKIT_LEVELS)
  set(POLYAKIT_LEVELS baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND POLYAKIT_LEVELS v3 v4)
  endif()
endif()

foreach(level IN LISTS POLYAKIT_LEVELS)
  polyakit_module(_core_${level} ${level} module.cpp combine.cpp mass.cpp sample.cpp stats.cpp survey.cpp urn.cpp
    ../src/combine.cpp ../src/common.cpp ../src/mass.cpp ../src/sample.cpp ../src/stats.cpp)
endforeach()
