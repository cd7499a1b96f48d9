find_package(CLI11 2 REQUIRED)
find_package(fmt REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)

add_executable(dynjit_cli ${sources})
target_link_libraries(dynjit_cli PRIVATE dynjit CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt)

# Every file would otherwise compile CLI11 or nlohmann_json again.
set_target_properties(dynjit_cli PROPERTIES OUTPUT_NAME dynjit UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
dynjit_optimise(dynjit_cli least -Og)  # The library does the work.
