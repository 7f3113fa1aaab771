# find_package(Nabe) gives:
#   Nabe::nabe     the shared library, for C and C++
#   Nabe::static   the static library
#   Nabe::command  bin/nabe
# and the functions of NabeTesting.cmake.

get_filename_component(Nabe_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(Nabe_PREFIX "${Nabe_PREFIX}/../../.." ABSOLUTE)

if(NOT TARGET Nabe::nabe)
  add_library(Nabe::nabe SHARED IMPORTED)
  set_target_properties(Nabe::nabe PROPERTIES
    IMPORTED_LOCATION "${Nabe_PREFIX}/lib/@SONAME@"
    IMPORTED_SONAME "@SONAME@")

  add_library(Nabe::static STATIC IMPORTED)
  set_target_properties(Nabe::static PROPERTIES
    IMPORTED_LOCATION "${Nabe_PREFIX}/lib/libnabe.a"
    INTERFACE_LINK_OPTIONS "LINKER:-rpath,${Nabe_PREFIX}/lib;-rdynamic"
    INTERFACE_LINK_LIBRARIES "@SYSTEM_LIBS@")

  set_target_properties(Nabe::nabe Nabe::static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${Nabe_PREFIX}/include")

  add_executable(Nabe::command IMPORTED)
  set_target_properties(Nabe::command PROPERTIES IMPORTED_LOCATION "${Nabe_PREFIX}/bin/nabe")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/NabeTesting.cmake")
