dynjit_test(cuda dynjit_cuda dynjit_emulator nlohmann_json::nlohmann_json)
set_target_properties(test_cuda PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_subdirectory(api)
add_subdirectory(robots)
