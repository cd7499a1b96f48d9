# Only two headers are needed from CUDA; both libraries are opened at run time.
set(cuda_wheels ${PROJECT_SOURCE_DIR}/build/cuda/nvidia)  # Where tools/setup.sh puts them.
set(cuda_hints $ENV{CONDA_PREFIX}/targets/x86_64-linux/include $ENV{CONDA_PREFIX}/targets/sbsa-linux/include
               ${cuda_wheels}/cu13/include $ENV{CUDA_HOME}/include /usr/local/cuda/include)
# The headers are the same for every processor, so a cross-compile may use the host's.
find_path(DYNJIT_CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_hints} CMAKE_FIND_ROOT_PATH_BOTH)
find_path(DYNJIT_NVRTC_INCLUDE_DIR nvrtc.h HINTS ${cuda_hints} CMAKE_FIND_ROOT_PATH_BOTH)
if(NOT DYNJIT_CUDA_INCLUDE_DIR OR NOT DYNJIT_NVRTC_INCLUDE_DIR)
  message(FATAL_ERROR "Building dynjit needs cuda.h and nvrtc.h of CUDA 12 or later. Set CUDA_HOME, or run "
                      "${PROJECT_SOURCE_DIR}/tools/setup.sh, which takes them from NVIDIA's wheels.")
endif()
add_library(dynjit_cuda_headers INTERFACE)
target_include_directories(dynjit_cuda_headers SYSTEM INTERFACE ${DYNJIT_CUDA_INCLUDE_DIR} ${DYNJIT_NVRTC_INCLUDE_DIR})

# Lets programs in the build folder open the wheels' NVRTC.
file(GLOB wheel_libraries LIST_DIRECTORIES true ${cuda_wheels}/*/lib)
list(APPEND CMAKE_BUILD_RPATH ${wheel_libraries})
