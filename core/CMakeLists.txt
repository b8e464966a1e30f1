# What the recorder needs too. It links its own private copies of Boost and zstd.
file(GLOB format_sources CONFIGURE_DEPENDS model/*.cpp support/*.cpp)
list(APPEND format_sources storage/codec.cpp storage/frame.cpp storage/rank_file.cpp)
list(TRANSFORM format_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^storage")
add_library(mpitap_format STATIC ${format_sources})
set_target_properties(mpitap_format PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(mpitap_format PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(mpitap_format SYSTEM PUBLIC ${zstd_INCLUDE_DIRS} ${xxhash_INCLUDE_DIRS})
target_link_libraries(mpitap_format PUBLIC Boost::headers tsl::robin_map)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM core_sources ${format_sources})
add_library(mpitap_core STATIC ${core_sources})
target_link_libraries(mpitap_core PUBLIC mpitap_format Boost::serialization PkgConfig::zstd fmt::fmt TBB::tbb)
