// The emulated driver, with a few functions replaced so that a test can watch and spoil what the probe does.
//   MEDDLE_GRIDS=FILE   appends the blocks of each launch to the file
//   MEDDLE_BYTE=N       flips a bit of this byte in the hundredth download
// It also pretends to have memory pools, which the emulator lacks.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdlib>
#include <fstream>

#define EMULATED(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void** arguments,
                        void** extra) {
  if (const char* file = std::getenv("MEDDLE_GRIDS")) std::ofstream(file, std::ios::app) << blocks << '\n';
  return EMULATED(cuLaunchKernel)(function, blocks, grid_y, grid_z, threads, block_y, block_z, shared, stream,
                                  arguments, extra);
}

CUresult cuMemcpyDtoHAsync_v2(void* host, CUdeviceptr device, std::size_t bytes, CUstream stream) {
  static int downloads = 0;
  const CUresult result = EMULATED(cuMemcpyDtoHAsync_v2)(host, device, bytes, stream);
  if (const char* byte = std::getenv("MEDDLE_BYTE"); byte != nullptr && ++downloads == 100) {
    cuStreamSynchronize(stream);
    static_cast<unsigned char*>(host)[std::atoi(byte)] ^= 0x40;
  }
  return result;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const CUresult result = EMULATED(cuDeviceGetAttribute)(value, attribute, device);
  if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) *value = 1;
  return result;
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  cuThreadExchangeStreamCaptureMode(&mode);
  const CUresult result = cuMemAlloc(address, bytes);
  cuThreadExchangeStreamCaptureMode(&mode);
  return result;
}

CUresult cuMemFreeAsync(CUdeviceptr, CUstream) { return CUDA_SUCCESS; }
