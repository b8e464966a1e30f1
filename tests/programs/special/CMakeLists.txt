# Programs and libraries that are each built in their own way.
foreach(mpi mpich openmpi)
  foreach(binding header module f08)
    add_fortran_program(${mpi} bindings_${binding} ${CMAKE_CURRENT_SOURCE_DIR}/bindings.F90
                        -DBINDING_${binding})
  endforeach()
  add_test_library(other_tool_${mpi} other_tool.c)
  target_link_libraries(other_tool_${mpi} PRIVATE mpi_${mpi})
endforeach()

add_test_library(serial_mpi serial_mpi.c)
add_program(mpich serial serial.c)
set_target_properties(mpich_serial PROPERTIES LINK_LIBRARIES serial_mpi)

add_test_library(plugin plugin.c)
function(add_stand_in name soname)
  add_library(newer_${name} SHARED newer_library.c)
  target_compile_definitions(newer_${name} PRIVATE NEW_SYMBOL=only_in_newer_${name})
  set_target_properties(newer_${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/newer)
  target_link_libraries(plugin PRIVATE newer_${name})
endfunction()
add_stand_in(cxx libstdc++.so.6)
add_stand_in(boost libboost_serialization.so.${Boost_VERSION})

add_program(mpich plugin_host plugin_host.c)
add_program(mpich linked_host plugin_host.c)
target_link_libraries(mpich_linked_host PRIVATE -Wl,--no-as-needed plugin)

foreach(name sanitized sanitized_with_defaults)
  add_program(mpich ${name} sanitized.c)
  target_compile_options(mpich_${name} PRIVATE -fsanitize=address)
  target_link_options(mpich_${name} PRIVATE -fsanitize=address)
endforeach()
target_compile_definitions(mpich_sanitized_with_defaults PRIVATE OWN_DEFAULTS)

foreach(mpi mpich openmpi)
  add_test_library(solver_${mpi} solver.c)
  target_link_libraries(solver_${mpi} PRIVATE mpi_${mpi})
endforeach()

add_program(mpich solver_host solver_host.c)
set_target_properties(mpich_solver_host PROPERTIES LINK_LIBRARIES "")

add_test_library(yielding_receive yielding_receive.c)
target_link_libraries(yielding_receive PRIVATE mpi_mpich)
add_program(mpich fibres fibres.c)
target_link_libraries(mpich_fibres PRIVATE yielding_receive)

add_program(openmpi extension extension.c)
