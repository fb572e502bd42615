# A static library of the bodies that the headers otherwise compile into every file. It is built only if
# something links it, and with the flags of the project that does.
function(polyakit_compiled_library name source_folder)
  set(sources combine.cpp common.cpp exact.cpp mass.cpp sample.cpp stats.cpp)
  list(TRANSFORM sources PREPEND ${source_folder}/)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${name} PUBLIC polyakit::polyakit)
  target_compile_definitions(${name} PUBLIC POLYAKIT_COMPILED)
  target_compile_options(${name} PRIVATE -fno-math-errno)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()
