find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(dw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(otf2 IMPORTED_TARGET otf2>=3)
find_path(protozero_INCLUDE_DIR protozero/pbf_builder.hpp REQUIRED)

# Everything but main(), so that tests can link it.
file(GLOB_RECURSE utility_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER utility_sources EXCLUDE REGEX "/(main|mpi_workers)\\.cpp$")
if(NOT otf2_FOUND)
  message(STATUS "Left out: the OTF2 export (pkg-config found no otf2 3)")
  list(FILTER utility_sources EXCLUDE REGEX "/export/otf2/[^/]*$")
endif()
add_library(mpitap_utility STATIC ${utility_sources})
compile_by_folder(mpitap_utility)
target_link_libraries(mpitap_utility PUBLIC mpitap_core PkgConfig::dw
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(mpitap_utility SYSTEM PUBLIC ${protozero_INCLUDE_DIR})
if(otf2_FOUND)
  target_link_libraries(mpitap_utility PRIVATE PkgConfig::otf2)
  set_property(SOURCE cli/commands/export.cpp PROPERTY COMPILE_DEFINITIONS MPITAP_HAS_OTF2)
endif()
# Large headers that run for microseconds.
set_source_files_properties(cli/command_line.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS MPITAP_VERSION="${PROJECT_VERSION}")

file(GLOB page_files CONFIGURE_DEPENDS viewer/page/*)
add_custom_command(OUTPUT report_page.inc DEPENDS ${page_files} viewer/embed_page.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=report_page.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/viewer/embed_page.cmake)
add_custom_target(report_page DEPENDS report_page.inc)
add_dependencies(mpitap_utility report_page)
set_property(SOURCE viewer/page.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

add_executable(mpitap main.cpp)
target_link_libraries(mpitap PRIVATE mpitap_utility)

# Only these link an MPI; `mpitap merge` loads one when a launcher has started it.
foreach(mpi mpich openmpi)
  if(${mpi}_FOUND)
    add_library(merge-${mpi} MODULE workers/mpi/mpi_workers.cpp)
    set_target_properties(merge-${mpi} PROPERTIES
      PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mpitap)
    target_compile_definitions(merge-${mpi} PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
    target_include_directories(merge-${mpi} PRIVATE ${PROJECT_SOURCE_DIR})
    target_include_directories(merge-${mpi} SYSTEM PRIVATE ${${mpi}_INCLUDE_DIRS})
    list(GET ${mpi}_LINK_LIBRARIES 0 library)
    target_link_libraries(merge-${mpi} PRIVATE ${library} mpitap_format)
    add_dependencies(mpitap merge-${mpi})
    install(TARGETS merge-${mpi} LIBRARY DESTINATION lib/mpitap)
  endif()
endforeach()

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(write_manual cli/manual/main.cpp)
  target_link_libraries(write_manual PRIVATE mpitap_utility)
  target_compile_definitions(write_manual PRIVATE MPITAP_VERSION="${PROJECT_VERSION}")
  set_target_properties(write_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set(manual_page ${PROJECT_BINARY_DIR}/share/man/man1/mpitap.1)
  set(completion ${PROJECT_BINARY_DIR}/share/bash-completion/completions/mpitap)
  add_custom_command(OUTPUT ${manual_page} ${completion}
    COMMAND write_manual ${manual_page} ${completion} DEPENDS write_manual VERBATIM)
  add_custom_target(manual ALL DEPENDS ${manual_page} ${completion})
  install(FILES ${manual_page} DESTINATION share/man/man1)
  install(FILES ${completion} DESTINATION share/bash-completion/completions)
endif()
