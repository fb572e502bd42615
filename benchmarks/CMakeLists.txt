# Built on request, for this processor. Eigen's settings are those of the Python modules. GCC raises false
# alarms inside its vectorised code, which the tests' builds do not reach.
polyakit_compiled_library(polyakit_native ${PROJECT_SOURCE_DIR}/src)
target_compile_options(polyakit_native PUBLIC -march=native -Wno-error)
target_compile_definitions(polyakit_native PUBLIC EIGEN_USE_AVX512_TRSM_KERNELS=0 EIGEN_USE_AVX512_GEMM_KERNELS=0)

add_executable(time_interfaces EXCLUDE_FROM_ALL interfaces.cpp)
target_link_libraries(time_interfaces PRIVATE polyakit_native)
set_target_properties(time_interfaces PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
