set -euo pipefail
export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=$CPU_COUNT
"$PYTHON" -m pip install --no-deps --no-build-isolation --verbose .
