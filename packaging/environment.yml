# The tools of ./dev package.
name: polyakit-package
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - conda-build
  # The wheel, for systems as old as glibc 2.17
  - gxx
  - sysroot_linux-64=2.17
  - gmp
  - cmake
  - ninja
  - python-build
  - wheel
  - auditwheel
  - patchelf
