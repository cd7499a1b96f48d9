# It links the components, since it calls the driver and NVRTC through the library's own loaders.
file(GLOB sources CONFIGURE_DEPENDS probe/*.cpp)
add_executable(dynjit_gpu_probe ${sources})
target_link_libraries(dynjit_gpu_probe PRIVATE dynjit_api)
set_target_properties(dynjit_gpu_probe PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(dynjit_gpu_probe PRIVATE $<$<CONFIG:Release>:-O1>)

add_custom_target(dynjit_gpu_bundle DEPENDS dynjit_cli dynjit_gpu_probe test_cuda_hardware)
