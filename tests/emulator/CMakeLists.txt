# The emulated driver is build/emulator/libcuda.so.1, alone in its folder so that it can go on LD_LIBRARY_PATH.
file(GLOB interpreter_sources CONFIGURE_DEPENDS ptx/*.cpp)
file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.cpp)
add_library(dynjit_emulator SHARED ${interpreter_sources} ${driver_sources})
set_target_properties(dynjit_emulator PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulator)
target_include_directories(dynjit_emulator PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(dynjit_emulator PUBLIC dynjit_cuda_headers PRIVATE dynjit_cuda)  # For the cache.
target_link_options(dynjit_emulator PRIVATE LINKER:-Bsymbolic LINKER:--exclude-libs,ALL LINKER:-z,nodelete)

# A row of registers is read as whichever type an instruction names. No option here changes a computed bit.
target_compile_options(dynjit_emulator PRIVATE -O2 -fno-strict-aliasing -fopenmp-simd -fno-math-errno
                       -fno-trapping-math)
set_source_files_properties(${driver_sources} PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(ptx/access.cpp ptx/machine.cpp PROPERTIES COMPILE_OPTIONS -O3)

option(DYNJIT_EMULATOR_NATIVE "Build the emulated driver for this machine's vector instructions" ON)
if(DYNJIT_EMULATOR_NATIVE AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(dynjit_emulator PRIVATE -march=native -mprefer-vector-width=512)
endif()

dynjit_test(emulator dynjit_cuda dynjit_emulator)
set_target_properties(test_emulator PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
