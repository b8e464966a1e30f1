add_library(bench_support STATIC bench.cpp workload.cpp)
target_link_libraries(bench_support PUBLIC test_support)

foreach(mpi mpich openmpi)
  add_program(${mpi} workload programs/workload.c)
endforeach()
set_source_files_properties(programs/workload.c PROPERTIES COMPILE_OPTIONS -O2)
add_fortran_program(mpich fortran_workload ${CMAKE_CURRENT_SOURCE_DIR}/programs/fortran_workload.f90 -O2)

# Each NAME_bench.cpp is a section of scripts/bench: the target bench_NAME, built as NAME here.
file(GLOB sections CONFIGURE_DEPENDS *_bench.cpp)
foreach(source IN LISTS sections)
  string(REGEX REPLACE ".*/(.*)_bench\\.cpp" "\\1" name ${source})
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(bench_${name} PRIVATE bench_support)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(bench_${name} job_parts)
endforeach()

add_executable(synthesize EXCLUDE_FROM_ALL synthesize.cpp)
target_link_libraries(synthesize PRIVATE test_support)
set_target_properties(synthesize PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
