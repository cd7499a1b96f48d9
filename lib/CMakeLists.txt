# A component is every .cpp file of one folder. Tests link components directly, to reach what libdynjit hides.
function(dynjit_component name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    add_library(dynjit_${name} INTERFACE)
    target_link_libraries(dynjit_${name} INTERFACE ${ARGN})
    return()
  endif()
  add_library(dynjit_${name} STATIC ${sources})
  target_include_directories(dynjit_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(dynjit_${name} PUBLIC ${ARGN})
endfunction()

dynjit_component(support support spdlog::spdlog Threads::Threads ${DYNJIT_XXHASH_LIBRARY})
target_include_directories(dynjit_support SYSTEM PRIVATE ${DYNJIT_XXHASH_INCLUDE_DIR})

dynjit_component(model model dynjit_support urdfdom::urdfdom_model console_bridge::console_bridge
                 ${DYNJIT_TINYXML2_LIBRARY})

dynjit_component(cache cache dynjit_support nlohmann_json::nlohmann_json)

dynjit_component(ir ir dynjit_support)

dynjit_component(cuda_codegen backends/cuda/codegen dynjit_ir)

dynjit_component(cuda backends/cuda dynjit_cache dynjit_cuda_headers ${CMAKE_DL_LIBS})
