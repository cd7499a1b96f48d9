# Each source would instantiate the same containers again, so a component compiles as one, and components are few. The
# compiler's memory bounds their size: none should need more than about 1 GB.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

# A component is every .cpp file of some folders. Tests link components directly, to reach what libdynjit hides.
function(dynjit_component name folders)
  list(TRANSFORM folders APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${folders})
  add_library(dynjit_${name} STATIC ${sources})
  target_include_directories(dynjit_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(dynjit_${name} PUBLIC ${ARGN})
endfunction()

dynjit_component(support "support;backends" spdlog::spdlog Threads::Threads ${DYNJIT_XXHASH_LIBRARY})
target_include_directories(dynjit_support SYSTEM PRIVATE ${DYNJIT_XXHASH_INCLUDE_DIR})

dynjit_component(model "model;model/xml;model/urdf;model/mujoco" dynjit_support urdfdom::urdfdom_model
                 console_bridge::console_bridge ${DYNJIT_TINYXML2_LIBRARY} ${CMAKE_DL_LIBS})

dynjit_component(ir "ir/trace;ir/passes;ir/schedule" dynjit_support)
target_sources(dynjit_ir PRIVATE backends/reference/interpreter.cpp)  # It needs the same optimisation.

dynjit_component(algorithms "algorithms;algorithms/*;request" dynjit_ir dynjit_model)
# This is too much for one source, so it makes two, by the templates that they share.
function(dynjit_unity_group name)
  file(GLOB sources ${ARGN})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
endfunction()
set_target_properties(dynjit_algorithms PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
dynjit_unity_group(families algorithms/*/rows.cpp)
dynjit_unity_group(rest algorithms/simulation/*.cpp algorithms/rigid/*.cpp algorithms/clearance/*.cpp
                   algorithms/inverse_kinematics/*.cpp)
if(CMAKE_UNITY_BUILD)  # A build file by file leaves these alone.
  dynjit_unity_group(rest algorithms/*.cpp algorithms/parts/*.cpp algorithms/collision/*.cpp request/*.cpp)
  dynjit_unity_group(families request/conditioning.cpp request/pivots.cpp)
endif()

if(DYNJIT_XBYAK_INCLUDE_DIR)
  dynjit_component(cpu "backends/cpu;backends/cpu/x86" dynjit_ir)
  target_include_directories(dynjit_cpu SYSTEM PRIVATE ${DYNJIT_XBYAK_INCLUDE_DIR})
elseif(TARGET PkgConfig::vixl)
  dynjit_component(cpu "backends/cpu;backends/cpu/arm" dynjit_ir PkgConfig::vixl)
  # Otherwise g++ calls thunks of VIXL's inline functions, which its shared library does not export.
  target_compile_options(dynjit_cpu PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-devirtualize>)
else()
  dynjit_component(cpu "backends/cpu;backends/cpu/none" dynjit_ir)
endif()

set(cuda_folders . compile driver run tune)
list(TRANSFORM cuda_folders PREPEND backends/cuda/)
dynjit_component(cuda "cache;${cuda_folders}" dynjit_support nlohmann_json::nlohmann_json dynjit_cuda_headers
                 ${CMAKE_DL_LIBS})

dynjit_component(api "function;function/saved;math;control;backends/cuda/codegen;api" dynjit_algorithms dynjit_cpu
                 dynjit_cuda)
target_compile_definitions(dynjit_api PRIVATE DYNJIT_VERSION="${PROJECT_VERSION}")
file(GLOB_RECURSE generator_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels_src/*.cuh spatial/*.?pp
     algorithms/*.?pp request/*.?pp ir/*.?pp backends/cuda/codegen/*.?pp backends/cuda/kernel_source.hpp
     backends/cuda/architecture.hpp api/recipe.cpp)
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake)
add_custom_command(OUTPUT embedded_sources.cpp DEPENDS ${generator_sources} ${embed_script} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded_sources.cpp "-DGENERATOR_SOURCES=${generator_sources}"
                           -P ${embed_script})
target_sources(dynjit_api PRIVATE backends/reference/executor.cpp embedded_sources.cpp)

# A batch's work is all in `support`, `cpu` and generated code. Making a kernel spends most of its time in `ir`.
dynjit_optimise(dynjit_ir less)
dynjit_optimise(dynjit_algorithms less -O1)
foreach(name IN ITEMS model cuda api)
  dynjit_optimise(dynjit_${name} least -O1)
endforeach()

get_property(components DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
add_library(dynjit SHARED)
foreach(component IN LISTS components)
  target_sources(dynjit PRIVATE $<TARGET_OBJECTS:${component}>)
endforeach()
target_link_libraries(dynjit PRIVATE dynjit_api)
target_include_directories(dynjit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
