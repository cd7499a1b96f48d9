# Generated kernels through the public API. The same cases run on the emulated driver and on a GPU, if there is one.
add_library(cuda_robot_cases OBJECT cases.cpp layouts_test.cpp device_arrays_test.cpp)
target_link_libraries(cuda_robot_cases PUBLIC dynjit_test_main dynjit)
set_target_properties(cuda_robot_cases PROPERTIES UNITY_BUILD ON)

add_executable(test_cuda_robots on_emulator.cpp counts_test.cpp resources_test.cpp waits_test.cpp)
target_link_libraries(test_cuda_robots PRIVATE cuda_robot_cases dynjit_emulator)
set_target_properties(test_cuda_robots PROPERTIES UNITY_BUILD ON)
add_test(NAME cuda_robots COMMAND test_cuda_robots)

add_executable(test_cuda_hardware on_hardware.cpp)
target_link_libraries(test_cuda_hardware PRIVATE cuda_robot_cases)
add_test(NAME cuda_hardware COMMAND test_cuda_hardware)
set_tests_properties(cuda_hardware PROPERTIES SKIP_RETURN_CODE 77)
