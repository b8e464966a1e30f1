# The installed tree finds its parts relative to each other, so it can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS mpitap RUNTIME DESTINATION bin)
install(TARGETS mpitap_front mpitap_recorder LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/interpose/include/ DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/interpose/python/mpitap.py DESTINATION lib/python3/dist-packages)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/doc/mpitap)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/mpitap)

write_basic_package_version_file(mpitapConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES mpitapConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/mpitapConfigVersion.cmake
  DESTINATION lib/cmake/mpitap)
configure_file(mpitap.pc.in mpitap.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/mpitap.pc DESTINATION share/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The mpitap maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Traces unmodified MPI programs, and says where the time went and why a job hung.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libunwind8)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "mpich | openmpi-bin")
set(CPACK_MPITAP_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/dependencies.cmake)
include(CPack)
