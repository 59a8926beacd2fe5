# find_package(kclock) gives the target kclock::kclock. `kclock flags --cmake` prints the option that finds it.

if(NOT TARGET kclock::kclock)
  get_filename_component(kclock_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../include" ABSOLUTE)
  add_library(kclock::kclock INTERFACE IMPORTED)
  set_target_properties(kclock::kclock PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${kclock_INCLUDE_DIR}"
    # Before glibc 2.34, dlopen is in a library of its own.
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
endif()
