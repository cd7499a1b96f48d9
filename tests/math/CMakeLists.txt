dynjit_test(math dynjit)
set_target_properties(test_math PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
