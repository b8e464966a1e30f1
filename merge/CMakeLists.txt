pkg_check_modules(dw REQUIRED IMPORTED_TARGET libdw)

# Everything but main(), so that tests can link it.
file(GLOB_RECURSE utility_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER utility_sources EXCLUDE REGEX "/main\\.cpp$")
if(utility_sources)
  add_library(mpitap_utility STATIC ${utility_sources})
  target_link_libraries(mpitap_utility PUBLIC mpitap_core PkgConfig::dw)
else()
  add_library(mpitap_utility ALIAS mpitap_core)
endif()
