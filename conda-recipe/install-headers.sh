set -euo pipefail
cmake $CMAKE_ARGS -G Ninja -S . -B build-headers -DCMAKE_INSTALL_PREFIX="$PREFIX"
cmake --install build-headers
