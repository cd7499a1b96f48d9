# The Python package. pip builds the library with it; -DDYNJIT_BUILD_DIR=... takes the one that is already built there.
cmake_minimum_required(VERSION 3.22)
project(dynjit_python LANGUAGES C CXX)

set(DYNJIT_BUILD_DIR "" CACHE PATH "A build folder that holds lib/libdynjit.so and bin/dynjit")
get_filename_component(root .. ABSOLUTE)
set(package ${PROJECT_BINARY_DIR}/dynjit)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
function(find_python_package name)
  set(code "import importlib.util as u; s = u.find_spec('${name}'); print(*s.submodule_search_locations, sep=';')")
  execute_process(COMMAND ${Python_EXECUTABLE} -c "${code}" OUTPUT_VARIABLE folders OUTPUT_STRIP_TRAILING_WHITESPACE
                  ERROR_QUIET)
  set(${name}_folders ${folders} PARENT_SCOPE)
endfunction()
foreach(name IN ITEMS nanobind jaxlib nvidia mujoco)
  find_python_package(${name})
endforeach()

if(DYNJIT_BUILD_DIR)
  add_library(dynjit SHARED IMPORTED)
  set_target_properties(dynjit PROPERTIES IMPORTED_LOCATION ${DYNJIT_BUILD_DIR}/lib/libdynjit.so
                                          INTERFACE_INCLUDE_DIRECTORIES ${root}/include)
else()
  list(TRANSFORM nvidia_folders APPEND /cu13/include OUTPUT_VARIABLE cuda_headers)
  list(APPEND CMAKE_INCLUDE_PATH ${cuda_headers})
  set(DYNJIT_MUJOCO_DIR "${mujoco_folders}" CACHE PATH "")
  set(DYNJIT_BUILD_COMMAND ON CACHE BOOL "")
  set(CMAKE_UNITY_BUILD ON)  # Several times quicker from scratch.
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  add_subdirectory(${root} library)
  set(CMAKE_UNITY_BUILD OFF)

  # A wheel cannot hold links, so the file takes the soname. The run path finds the NVRTC of the `cuda` extras.
  get_target_property(soversion dynjit SOVERSION)
  set_target_properties(dynjit PROPERTIES VERSION ${soversion}
                        INSTALL_RPATH "$ORIGIN/../../nvidia/cu13/lib;$ORIGIN/../../nvidia/cuda_nvrtc/lib")
  set_target_properties(dynjit_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  install(TARGETS dynjit LIBRARY DESTINATION dynjit/lib COMPONENT python NAMELINK_SKIP)
  install(TARGETS dynjit_cli RUNTIME DESTINATION dynjit/bin COMPONENT python)
  if(TARGET dynjit_mujoco)  # The command reads MJCF with the library of the `mujoco` extra.
    set_target_properties(dynjit_mujoco PROPERTIES INSTALL_RPATH "$ORIGIN/../../mujoco" INSTALL_RPATH_USE_LINK_PATH OFF)
    install(TARGETS dynjit_mujoco LIBRARY DESTINATION dynjit/lib COMPONENT python)
  endif()
endif()

find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folders}/cmake)
find_path(DYNJIT_XLA_INCLUDE_DIR xla/ffi/api/c_api.h HINTS ${jaxlib_folders}/include REQUIRED)

set(CMAKE_CXX_STANDARD 20)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${sources})
# nanobind's own sources are written to compile as one too, which halves their time.
get_target_property(nanobind_library _native LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind")
set_target_properties(_native ${nanobind_library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(_native PRIVATE dynjit)
target_include_directories(_native SYSTEM PRIVATE ${DYNJIT_XLA_INCLUDE_DIR})
target_compile_options(_native PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                       $<$<BOOL:${DYNJIT_WERROR}>:-Werror>)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/lib")
# An RPATH, since a RUNPATH would hide the interpreter's own. In a conda environment that leads to its libstdc++, and if
# the system's older one were loaded first, conda's packages would fail to import.
target_link_options(_native PRIVATE LINKER:--disable-new-dtags)

nanobind_add_stub(native_stub MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package} DEPENDS _native)
add_custom_command(
  OUTPUT ${package}/_methods.pyi
  COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/write_stub.py ${package}
  DEPENDS _native dynjit write_stub.py dynjit/_docstrings.py)
add_custom_target(dynjit_python ALL DEPENDS native_stub ${package}/_methods.pyi)
install(TARGETS _native LIBRARY DESTINATION dynjit COMPONENT python)
install(FILES ${package}/_native.pyi ${package}/_methods.pyi DESTINATION dynjit COMPONENT python)

if(DYNJIT_BUILD_DIR)
  # With these links the package can be imported from this build folder, and edits show at once.
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/dynjit dynjit/*.py dynjit/py.typed)
  foreach(module IN LISTS modules)
    get_filename_component(folder ${package}/${module} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/dynjit/${module} ${package}/${module} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${DYNJIT_BUILD_DIR}/bin ${package}/bin SYMBOLIC)
else()
  add_dependencies(dynjit_python dynjit_cli)
endif()
