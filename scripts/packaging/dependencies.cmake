# CPack's own scan would make both MPIs dependencies, for the modules that a merge loads only when
# that MPI's launcher has started it.
set(work ${CPACK_MPITAP_BUILD}/_CPack_Packages)
file(WRITE ${work}/debian/control "")
execute_process(
  COMMAND dpkg-shlibdeps -O --ignore-missing-info
    ${CPACK_MPITAP_BUILD}/bin/mpitap ${CPACK_MPITAP_BUILD}/lib/libmpitap-recorder.so
  WORKING_DIRECTORY ${work}
  OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" "" CPACK_DEBIAN_PACKAGE_DEPENDS "${found}")
