c_stdlib:
  - sysroot
c_stdlib_version:
  - "2.17"
cxx_compiler:
  - gxx
python:
  - "3.12"
