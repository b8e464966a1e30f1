# mpitap::mpitap gives mpitap.h; there is no library to link.
# mpitap_FORTRAN_SOURCE is the module to compile with a Fortran program.
get_filename_component(mpitap_PREFIX ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
set(mpitap_EXECUTABLE ${mpitap_PREFIX}/bin/mpitap)
set(mpitap_FORTRAN_SOURCE ${mpitap_PREFIX}/include/mpitap.f90)

if(NOT TARGET mpitap::mpitap)
  add_library(mpitap::mpitap INTERFACE IMPORTED)
  set_target_properties(mpitap::mpitap PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${mpitap_PREFIX}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
endif()
