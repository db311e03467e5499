# Defines Belvedere::shared and Belvedere::static.
if(NOT TARGET Belvedere::shared)
  get_filename_component(_belvedere "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(Belvedere::shared SHARED IMPORTED)
  set_target_properties(Belvedere::shared PROPERTIES
    IMPORTED_LOCATION "${_belvedere}/lib/libbelvedere.so.@ABI@"
    IMPORTED_SONAME "libbelvedere.so.@ABI@"
    INTERFACE_INCLUDE_DIRECTORIES "${_belvedere}/include")
  add_library(Belvedere::static STATIC IMPORTED)
  set_target_properties(Belvedere::static PROPERTIES
    IMPORTED_LOCATION "${_belvedere}/lib/libbelvedere.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_belvedere}/include"
    INTERFACE_LINK_LIBRARIES "stdc++;m;dl;pthread")
  unset(_belvedere)
endif()
