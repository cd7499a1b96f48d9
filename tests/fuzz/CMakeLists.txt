# One libFuzzer program from each *_fuzzer.cpp. Use a build folder of its own, since the libraries get instrumented:
#   CXX=clang++ cmake -B build-fuzz -DDYNJIT_FUZZ=ON -DDYNJIT_SANITIZE=address,undefined
#   cmake --build build-fuzz --target fuzzers
option(DYNJIT_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
if(NOT DYNJIT_FUZZ)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "DYNJIT_FUZZ needs clang: configure a fresh build folder with CXX=clang++")
endif()

foreach(library IN ITEMS dynjit_support dynjit_model dynjit_cache dynjit_ir dynjit_function dynjit_reference dynjit_cpu
                         dynjit_cuda_codegen)
  get_target_property(type ${library} TYPE)
  if(NOT type STREQUAL "INTERFACE_LIBRARY")
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
    target_link_options(${library} INTERFACE -fsanitize=fuzzer-no-link)
  endif()
endforeach()

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name} PRIVATE -O1 -fsanitize=fuzzer)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name} PRIVATE dynjit_model dynjit_cache)
  add_dependencies(fuzzers ${name})
endforeach()
target_link_libraries(function_fuzzer PRIVATE dynjit_api)
