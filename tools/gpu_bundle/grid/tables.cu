// Prints, as JSON, what launching GRiD's kernels needs from its header. It runs without a GPU.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

// GRiD builds its robot's tables on the host and copies them to the GPU. These two keep them on the host.
static std::map<const void*, std::vector<char>> allocations;

static cudaError_t allocate_on_host(void** pointer, size_t bytes) {
  std::vector<char> memory(bytes);
  *pointer = memory.data();
  allocations[*pointer] = std::move(memory);
  return cudaSuccess;
}

static cudaError_t copy_on_host(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

#define cudaMalloc allocate_on_host
#define cudaMemcpy copy_on_host
#include "grid.cuh"

template <class T>
void print_table(const char* name, const T* values) {
  std::printf("\"%s\": [", name);
  for (size_t i = 0; i < allocations[values].size() / sizeof(T); ++i) {
    std::printf("%s%.9g", i == 0 ? "" : ", ", static_cast<double>(values[i]));
  }
  std::printf("],\n");
}

template <int Tier>
void print_tier(const char* name, const char* ending) {
  std::printf("{\"name\": \"%s\", \"number\": %d, \"most_threads\": %d, \"shared_bytes\": [%zu, %zu, %zu, %zu]}%s\n",
              name, Tier, grid::tier_max_threads<Tier>(), grid::INVERSE_DYNAMICS_DYNAMIC_SHARED_MEM_BYTES<float>(),
              grid::FORWARD_DYNAMICS_DYNAMIC_SHARED_MEM_BYTES<float, Tier>(),
              grid::INVERSE_DYNAMICS_GRADIENT_DYNAMIC_SHARED_MEM_BYTES<float, Tier>(),
              grid::FORWARD_DYNAMICS_GRADIENT_DYNAMIC_SHARED_MEM_BYTES<float, Tier>(), ending);
}

int main() {
  grid::robotModel<float>* model = nullptr;
  if (grid::init_robotModel_checked<float>(&model) != cudaSuccess) return 1;
  std::printf("{");
  print_table("transforms", model->d_XImats);
  print_table("topology", model->d_topology_helpers);
  std::printf("\"workspace_bytes\": %zu,\n", grid::GRID_WORKSPACE_BYTES_PER_TIMESTEP<float>());
  std::printf("\"own_threads\": [%d, %d, %d, %d],\n", grid::launch_cfg<grid::GRID_ALGO_INVERSE_DYNAMICS>::THREADS,
              grid::launch_cfg<grid::GRID_ALGO_FORWARD_DYNAMICS>::THREADS,
              grid::launch_cfg<grid::GRID_ALGO_INVERSE_DYNAMICS_GRADIENT>::THREADS,
              grid::launch_cfg<grid::GRID_ALGO_FORWARD_DYNAMICS_GRADIENT>::THREADS);
  std::printf("\"tiers\": [");
  print_tier<grid::TIER_SHARED>("shared", ",");
  print_tier<grid::TIER_LITE>("lite", ",");
  print_tier<grid::TIER_MINIMAL>("minimal", "]}");
}
