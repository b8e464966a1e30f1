# The MPI programs that tests trace; each is built as tests/programs/MPI/NAME.
#
#   *.c, ../../docs/examples/*.c   for every MPI
#   *.cpp, *.f90                   for Debian's MPICH and Open MPI
#   mpich/*.c                      use MPI 4, so for the MPICH family only
#   preloads/*.c                   libraries that stand between a job and the system
#   special/                       whatever needs rules of its own
add_custom_target(programs)

function(describe_mpi mpi include_folders libraries)
  add_library(mpi_${mpi} INTERFACE)
  target_include_directories(mpi_${mpi} SYSTEM INTERFACE ${include_folders})
  target_include_directories(mpi_${mpi} INTERFACE ${PROJECT_SOURCE_DIR}/interpose/include)
  target_compile_definitions(mpi_${mpi} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  # Unoptimised, so that each call keeps its own line.
  target_compile_options(mpi_${mpi} INTERFACE -g -O0
    -Wno-stringop-overflow) # GCC takes MPI_STATUSES_IGNORE for an empty array
  target_link_libraries(mpi_${mpi} INTERFACE ${libraries} m pthread)
endfunction()

function(add_program mpi name source)
  add_executable(${mpi}_${name} ${source})
  target_link_libraries(${mpi}_${name} PRIVATE mpi_${mpi})
  set_target_properties(${mpi}_${name} PROPERTIES OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs/${mpi})
  add_dependencies(programs ${mpi}_${name})
endfunction()

function(add_programs mpi)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source STEM name)
    add_program(${mpi} ${name} ${source})
  endforeach()
endfunction()

function(add_test_library name source)
  add_library(${name} SHARED ${source})
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs/preloads)
  add_dependencies(programs ${name})
endfunction()

# By the MPI's own compiler wrapper, which knows where its modules are.
function(add_fortran_program mpi name source)
  find_program(${mpi}_fortran mpif90.${mpi} REQUIRED)
  set(program ${PROJECT_BINARY_DIR}/tests/programs/${mpi}/${name})
  set(module ${PROJECT_SOURCE_DIR}/interpose/include/mpitap.f90)
  file(MAKE_DIRECTORY ${program}.modules)
  add_custom_command(OUTPUT ${program} DEPENDS ${source} ${module} VERBATIM
    COMMAND ${${mpi}_fortran} -g -O0 -Wall $<$<BOOL:${MPITAP_WERROR}>:-Werror> ${ARGN}
            -J ${program}.modules ${module} ${source} -o ${program} COMMAND_EXPAND_LISTS)
  add_custom_target(${mpi}_${name} ALL DEPENDS ${program})
  add_dependencies(programs ${mpi}_${name})
endfunction()

file(GLOB c_sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/docs/examples/*.c)
file(GLOB cpp_sources CONFIGURE_DEPENDS *.cpp)
file(GLOB fortran_sources CONFIGURE_DEPENDS *.f90)
file(GLOB mpi4_sources CONFIGURE_DEPENDS mpich/*.c)

describe_mpi(mpich "${mpich_INCLUDE_DIRS}" mpich)
describe_mpi(openmpi "${openmpi_INCLUDE_DIRS}" "${openmpi_LINK_LIBRARIES}")
add_programs(mpich ${mpi4_sources})
foreach(mpi mpich openmpi)
  add_programs(${mpi} ${c_sources} ${cpp_sources})
  foreach(source IN LISTS fortran_sources)
    cmake_path(GET source STEM name)
    add_fortran_program(${mpi} ${name} ${source})
  endforeach()
endforeach()

if(MPITAP_MPICH5)
  describe_mpi(mpich5 ${MPITAP_MPICH5}/include ${MPITAP_MPICH5}/lib/libmpi.so)
  add_programs(mpich5 ${c_sources} ${mpi4_sources})
  describe_mpi(abi ${MPITAP_MPICH5}/include ${MPITAP_MPICH5}/lib/libmpi_abi.so)
  target_compile_definitions(mpi_abi INTERFACE MPI_ABI)
  add_programs(abi ${c_sources} ${mpi4_sources})
endif()
if(MPITAP_OPENMPI5)
  describe_mpi(openmpi5 ${MPITAP_OPENMPI5}/include ${MPITAP_OPENMPI5}/lib/libmpi.so)
  add_programs(openmpi5 ${c_sources})
endif()

file(GLOB preload_sources CONFIGURE_DEPENDS preloads/*.c)
foreach(source IN LISTS preload_sources)
  cmake_path(GET source STEM name)
  add_test_library(${name} ${source})
endforeach()

add_subdirectory(special)
