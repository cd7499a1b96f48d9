# What users of libdynjit see: its name and symbols, the installed tree, and the packages made of that.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(dynjit::dynjit ALIAS dynjit)

# Raise SOVERSION with any change that breaks a program linked against an earlier release.
set_target_properties(dynjit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
target_compile_features(dynjit PUBLIC cxx_std_20)
target_link_options(dynjit PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_property(TARGET dynjit APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)

# Every path is relative to the file that holds it, so the tree can be moved.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set_property(TARGET dynjit APPEND PROPERTY INSTALL_RPATH $ORIGIN $ORIGIN/dynjit)
set_property(TARGET dynjit PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)  # For dependencies outside the system's folders.
install(TARGETS dynjit EXPORT dynjit LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET dynjit_cli)
  set_property(TARGET dynjit_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS dynjit_cli COMPONENT runtime)
endif()
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/dynjit COMPONENT runtime)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/robots DESTINATION ${CMAKE_INSTALL_DATADIR}/dynjit COMPONENT runtime)

# A machine that was set up from NVIDIA's wheels has no other NVRTC.
if(NOT CMAKE_CROSSCOMPILING)
  file(GLOB wheel_nvrtc ${cuda_wheels}/*/lib/libnvrtc.so.* ${cuda_wheels}/*/lib/libnvrtc-builtins.so.*)
  install(FILES ${wheel_nvrtc} DESTINATION ${CMAKE_INSTALL_LIBDIR}/dynjit COMPONENT nvrtc)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dynjit)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/dynjit TYPE INCLUDE COMPONENT development)
install(EXPORT dynjit NAMESPACE dynjit:: FILE dynjitConfig.cmake DESTINATION ${package_folder} COMPONENT development)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/dynjitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/dynjitConfigVersion.cmake DESTINATION ${package_folder}
        COMPONENT development)
configure_file(${CMAKE_CURRENT_LIST_DIR}/dynjit.pc.in ${PROJECT_BINARY_DIR}/package/dynjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/dynjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT development)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_CONTACT "The dynjit authors")
  set(CPACK_PACKAGE_DESCRIPTION "The library libdynjit, its C and C++ headers, and the dynjit command.")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/dist)
  set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} dynjit runtime / ${PROJECT_BINARY_DIR} dynjit development /
                                   ${PROJECT_BINARY_DIR} dynjit mujoco /)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${mujoco_folder})  # MuJoCo's plugins have no run path to it.
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
