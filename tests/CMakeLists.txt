find_package(Catch2 2 REQUIRED)
find_package(nlohmann_json REQUIRED)
include(Catch)

set(MPITAP_MPICH5 "" CACHE PATH "Where MPICH 5 is installed; without it, its tests are skipped")
set(MPITAP_OPENMPI5 "" CACHE PATH "Likewise Open MPI 5")

# Shared by tests and benchmarks; free of Catch2.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC mpitap_utility nlohmann_json::nlohmann_json)
compile_by_folder(test_support)
set_property(SOURCE support/paths.cpp PROPERTY COMPILE_DEFINITIONS
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}"
  MPICH5_PREFIX="${MPITAP_MPICH5}" OPENMPI5_PREFIX="${MPITAP_OPENMPI5}")

add_library(catch_main STATIC catch_main.cpp)
target_link_libraries(catch_main PUBLIC Catch2::Catch2)
target_compile_options(catch_main PRIVATE -O0)

# One executable for the tests in a folder and below it.
function(add_suite name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${name} ${sources})
  compile_by_folder(${name})
  target_compile_options(${name} PRIVATE -O0) # tests take longer to optimise than to run
  target_link_libraries(${name} PRIVATE test_support catch_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  catch_discover_tests(${name} TEST_PREFIX "${name}: "
    PROPERTIES TIMEOUT 300 SKIP_REGULAR_EXPRESSION "Test skipped:")
endfunction()

add_suite(unit_core unit/core)
add_suite(unit_merge unit/merge)

add_subdirectory(programs)

# What real jobs need: the utility, the library with its back ends, and programs to trace.
add_custom_target(job_parts)
foreach(folder interpose merge)
  get_directory_property(targets DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} BUILDSYSTEM_TARGETS)
  add_dependencies(job_parts programs ${targets})
endforeach()

add_suite(jobs jobs)
add_dependencies(jobs job_parts)

add_subdirectory(bench)
add_subdirectory(fuzz)
