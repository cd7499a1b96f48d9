# These link the shared library, as users do.
dynjit_test(package dynjit Threads::Threads)
set_target_properties(test_package PROPERTIES UNITY_BUILD ON)
if(TARGET dynjit_mujoco)
  target_link_libraries(test_package PRIVATE dynjit_mujoco_library)
  target_compile_definitions(test_package PRIVATE DYNJIT_TEST_HAS_MUJOCO)
endif()

# A sanitizer has its own malloc, and outside programs are not built with it.
if(NOT DYNJIT_SANITIZE)
  add_subdirectory(real_time)
  dynjit_python_test(install CMAKE=${CMAKE_COMMAND} CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER})
endif()
