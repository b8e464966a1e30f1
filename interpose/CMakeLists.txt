set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Vector loads of fields that were just stored one by one stall for longer than a call is recorded.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-tree-slp-vectorize>)

# The front is linked as C, so that it needs nothing but libc. Fortifying would rename its longjmp.
file(GLOB front_sources CONFIGURE_DEPENDS front/*.cpp)
add_library(mpitap_front SHARED ${front_sources} front/entry_points.S)
set_target_properties(mpitap_front PROPERTIES OUTPUT_NAME mpitap LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
compile_by_folder(mpitap_front)
target_include_directories(mpitap_front PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(mpitap_front PRIVATE MPITAP_RECORDER_FILE="libmpitap-recorder.so")
target_compile_options(mpitap_front PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-threadsafe-statics -U_FORTIFY_SOURCE>)
target_link_options(mpitap_front PRIVATE LINKER:-z,defs,-Bsymbolic-functions,--as-needed)
target_link_libraries(mpitap_front PRIVATE ${CMAKE_DL_LIBS})

# The recorder has private copies of the C++ runtime, Boost and zstd, and exports one symbol, so
# it can never displace the program's own.
file(GLOB recorder_sources CONFIGURE_DEPENDS buffer/*.cpp handles/*.cpp recorder/*.cpp)
add_library(mpitap_recorder MODULE ${recorder_sources} backend/families.cpp backend/absent_functions.cpp
  backend/unseen_calls.cpp)
set_target_properties(mpitap_recorder PROPERTIES OUTPUT_NAME mpitap-recorder SKIP_BUILD_RPATH ON)
compile_by_folder(mpitap_recorder)
find_library(boost_serialization_archive libboost_serialization.a HINTS ${Boost_LIBRARY_DIRS} REQUIRED)
find_library(zstd_archive libzstd.a HINTS ${zstd_LIBRARY_DIRS} REQUIRED)
target_link_libraries(mpitap_recorder PRIVATE
  mpitap_front mpitap_format ${boost_serialization_archive} ${zstd_archive})
target_link_options(mpitap_recorder PRIVATE -static-libstdc++
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/recorder/exports.map
  LINKER:--wrap=__cxa_atexit
  LINKER:-z,defs,-z,nodelete,--exclude-libs,ALL,--gc-sections,--as-needed)

function(add_back_end family header)
  add_library(back_end_${family} OBJECT backend/wrappers.cpp backend/queries.cpp)
  target_compile_definitions(back_end_${family} PRIVATE MPITAP_FAMILY=${family} MPITAP_MPI_HEADER=<${header}>)
  target_include_directories(back_end_${family} SYSTEM PRIVATE ${ARGN})
  target_link_libraries(back_end_${family} PRIVATE mpitap_format)
  target_link_libraries(mpitap_recorder PRIVATE back_end_${family})
endfunction()

add_back_end(mpich mpi.h ${mpich_INCLUDE_DIRS})

if(openmpi_FOUND)
  add_back_end(openmpi mpi.h ${openmpi_INCLUDE_DIRS})
else()
  message(STATUS "Left out: tracing of Open MPI programs (pkg-config found no ompi-c)")
endif()

find_file(MPITAP_ABI_HEADER mpi_abi.h HINTS ${mpich_INCLUDE_DIRS} DOC "The header of the MPI 5 standard ABI")
if(MPITAP_ABI_HEADER)
  # A copy, as its folder may hold other versions of the libraries that we use.
  configure_file(${MPITAP_ABI_HEADER} standard_abi/mpi_abi.h COPYONLY)
  add_back_end(standard_abi mpi_abi.h ${CMAKE_CURRENT_BINARY_DIR}/standard_abi)
else()
  message(STATUS "Left out: tracing of programs built for the MPI 5 standard ABI (no mpi_abi.h; set MPITAP_ABI_HEADER)")
endif()
