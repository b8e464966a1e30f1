# scripts/fuzz builds these with Clang, libFuzzer and the sanitizers. That is slow, so only the
# sources that a merge needs are compiled.
set(patterns core/support/* core/model/* core/storage/* core/matching/* core/index/* core/timeline/*
  core/tables/job_state  merge/discover/* merge/symbols/* merge/clocks/* merge/engine/*
  tests/support/events tests/support/scratch)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_library(fuzzed STATIC EXCLUDE_FROM_ALL ${sources})
compile_by_folder(fuzzed)
target_include_directories(fuzzed PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzzed PUBLIC Boost::serialization PkgConfig::zstd fmt::fmt TBB::tbb dw
  tsl::robin_map)

foreach(name folder merged_file)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
