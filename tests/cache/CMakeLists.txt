dynjit_test(cache dynjit_cache)
set_target_properties(test_cache PROPERTIES UNITY_BUILD ON)
target_link_options(test_cache PRIVATE LINKER:--wrap=write)
