find_package(Catch2 2 REQUIRED)
include(Catch)

# Shared by tests and benchmarks; free of Catch2.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC mpitap_utility)

add_library(catch_main STATIC catch_main.cpp)
target_link_libraries(catch_main PUBLIC Catch2::Catch2)

# One executable for each folder of tests.
function(add_suite name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE -O0) # tests take longer to optimise than to run
  target_link_libraries(${name} PRIVATE test_support catch_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  catch_discover_tests(${name} TEST_PREFIX "${name}: " PROPERTIES TIMEOUT 300)
endfunction()

file(GLOB unit_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(folder IN LISTS unit_folders)
  cmake_path(GET folder FILENAME name)
  add_suite(unit_${name} ${folder})
endforeach()
