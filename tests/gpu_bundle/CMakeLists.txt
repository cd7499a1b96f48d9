add_library(meddling_driver MODULE meddling_driver.cpp)
target_link_libraries(meddling_driver PRIVATE dynjit_emulator ${CMAKE_DL_LIBS})
set_target_properties(meddling_driver PROPERTIES CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/gpu_bundle)

dynjit_python_test(gpu_bundle)
