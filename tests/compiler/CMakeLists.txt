dynjit_test(compiler dynjit_test_runs dynjit_emulator)
    set_target_properties(test_compiler PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
