# The CUDA back end through the public API, on machines that the emulated driver sets up.
dynjit_test(cuda_api dynjit_test_runs dynjit_emulator nlohmann_json::nlohmann_json)
set_target_properties(test_cuda_api PROPERTIES UNITY_BUILD ON)
