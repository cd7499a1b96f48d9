// A kernel's limits, and launching it.
#include <algorithm>
#include <utility>

#include "emulator/driver/state.hpp"

namespace dynjit::emulator {
namespace {

constexpr int kSchedulers = 4;

int round_up(int value, int step) { return (value + step - 1) / step * step; }

Kernel& own_kernel(CUfunction handle) {
  const Context& context = current_context();
  Kernel& kernel = object_of(state().kernels, handle);
  if (kernel.context != &context) {
    refuse(Fault::wrong_context, CUDA_ERROR_INVALID_HANDLE, "the kernel is not of the current context");
  }
  return kernel;
}

Limits limits_of(const Kernel& kernel) { return limits_of(device_at(kernel.context->device)); }

/// Each scheduler has a quarter of the registers, and gives them to warps in units of 256.
int warps_by_registers(const Kernel& kernel) {
  return kRegistersInMultiprocessor / kSchedulers / round_up(std::max(kernel.registers, 1) * kLanes, 256) * kSchedulers;
}

int max_threads(const Kernel& kernel) {
  return std::min(kernel.function->max_threads, warps_by_registers(kernel) * kLanes);
}

int resident_blocks(const Kernel& kernel, int threads, std::size_t dynamic_bytes) {
  if (threads > max_threads(kernel) || dynamic_bytes > static_cast<std::size_t>(kernel.max_dynamic_shared_bytes))
    return 0;
  const Limits limits = limits_of(kernel);
  const int warps = round_up(threads, kLanes) / kLanes;
  const int shared = round_up(kernel.function->static_shared_bytes + dynamic_bytes + limits.reserved_shared,
                              limits.reserved_shared == 0 ? 256 : 128);
  return std::min({limits.blocks_per_multiprocessor, limits.threads_per_multiprocessor / kLanes / warps,
                   warps_by_registers(kernel) / warps, limits.shared_per_multiprocessor / std::max(shared, 1)});
}

void check_shape(const Kernel& kernel, const Shape& shape) {
  const auto [x, y, z] = shape.grid;
  if (x > 0x7fffffff || y > 65535 || z > 65535 || shape.blocks() == 0) {
    refuse(Fault::launch_limit, CUDA_ERROR_INVALID_VALUE, "a grid cannot be {} by {} by {}", x, y, z);
  }
  const int bound = kernel.function->max_threads;
  if (std::ranges::max(shape.block) > kMostThreadsInBlock || shape.block[2] > 64 || shape.threads() == 0 ||
      shape.threads() > bound) {
    refuse(Fault::launch_limit, CUDA_ERROR_INVALID_VALUE,
           "a block of {} by {} by {}, where the kernel takes 1 to {} threads", shape.block[0], shape.block[1],
           shape.block[2], bound);
  }
  if (shape.threads() > max_threads(kernel)) {
    refuse(Fault::launch_limit, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "{} threads of {} registers do not fit in a block",
           shape.threads(), kernel.registers);
  }
  if (shape.shared_bytes > static_cast<std::uint32_t>(kernel.max_dynamic_shared_bytes)) {
    refuse(Fault::launch_limit, CUDA_ERROR_INVALID_VALUE,
           "{} bytes of dynamic shared memory, where the kernel may have {}", shape.shared_bytes,
           kernel.max_dynamic_shared_bytes);
  }
}

std::vector<std::uint8_t> parameters_from_buffer(const Function& function, void** extra) {
  const std::uint8_t* buffer = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const std::uint8_t*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(extra[1]);
  }
  if (buffer == nullptr) size = 0;
  if (size != function.parameter_bytes) {
    refuse(Fault::parameter_size, CUDA_ERROR_INVALID_VALUE, "{} bytes of parameters, where the kernel takes {}", size,
           function.parameter_bytes);
  }
  return {buffer, buffer + size};
}

std::vector<std::uint8_t> pack_parameters(const Function& function, void** values, void** extra) {
  require(values == nullptr || extra == nullptr, "the parameters are given twice");
  if (values == nullptr) return parameters_from_buffer(function, extra);
  std::vector<std::uint8_t> packed(function.parameter_bytes);
  for (const Parameter& parameter : function.parameters) {
    require(*values != nullptr, "a parameter is null");
    std::copy_n(static_cast<const std::uint8_t*>(*values++), parameter.bytes, packed.begin() + parameter.offset);
  }
  return packed;
}

double default_milliseconds(const Launch& launch) {
  const std::int64_t schedulers = kSchedulers * device_at(launch.device).multiprocessors;
  return 0.002 + 1e-6 * std::max(launch.counters.longest_path, launch.counters.warp_instructions / schedulers);
}

/// The interpreter admits the memory of one context, so during a launch that of its peers passes for its own.
class BorrowedPeerMemory {
 public:
  explicit BorrowedPeerMemory(const Context& context) {
    if (context.peers.empty()) return;
    for (const auto& [address, region] : process().memory.regions()) {
      if (!context.peers.contains(region->context)) continue;
      owners_.emplace_back(region.get(), std::exchange(region->context, context.id));
    }
  }
  BorrowedPeerMemory(const BorrowedPeerMemory&) = delete;
  BorrowedPeerMemory& operator=(const BorrowedPeerMemory&) = delete;
  ~BorrowedPeerMemory() {
    for (const auto& [region, owner] : owners_) region->context = owner;
  }

 private:
  std::vector<std::pair<Region*, std::uint64_t>> owners_;
};

double run_launch(CUfunction handle, const Shape& shape, Launch launch, bool execute) {
  const auto kernel = state().kernels.find(handle);
  if (kernel == state().kernels.end()) {
    refuse(Fault::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS, "a graph launches {}, which was unloaded", launch.kernel);
  }
  Launch& logged = state().launches.emplace_back(std::move(launch));
  if (execute) {
    const BorrowedPeerMemory borrowed(*kernel->second.context);
    logged.counters = run_kernel(state().modules.at(kernel->second.module).program, *kernel->second.function, shape,
                                 logged.parameters, process().memory, kernel->second.context->id);
  }
  return state().timing ? state().timing(logged) : default_milliseconds(logged);
}

}  // namespace

}  // namespace dynjit::emulator

using namespace dynjit::emulator;

DRIVER_API cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  return driver_call("cuFuncGetAttribute", [&] {
    const Kernel& kernel = own_kernel(handle);
    const std::map<CUfunction_attribute, int> attributes = {
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, max_threads(kernel)},
        {CU_FUNC_ATTRIBUTE_NUM_REGS, kernel.registers},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel.function->static_shared_bytes},
        {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel.stack_bytes},
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel.max_dynamic_shared_bytes}};
    require(attributes.contains(attribute), "the emulator does not know this attribute");
    output(value) = attributes.at(attribute);
  });
}

DRIVER_API cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return driver_call("cuFuncSetAttribute", [&] {
    Kernel& kernel = own_kernel(handle);
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return;  // Only a hint.
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "the emulator cannot set this attribute");
    const std::int64_t most = limits_of(kernel).shared_per_block - kernel.function->static_shared_bytes;
    if (value < 0 || value > most) {
      refuse(Fault::launch_limit, CUDA_ERROR_INVALID_VALUE, "{} bytes of dynamic shared memory, where {} fit", value,
             most);
    }
    kernel.max_dynamic_shared_bytes = value;
  });
}

DRIVER_API cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction handle, int threads,
                                                       std::size_t shared) {
  return driver_call("cuOccupancyMaxActiveBlocksPerMultiprocessor", [&] {
    require(threads > 0, "a block has no threads");
    output(blocks) = resident_blocks(own_kernel(handle), threads, shared);
  });
}

DRIVER_API cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** values,
                          void** extra) {
  return driver_call("cuLaunchKernel", [&] {
    const Kernel& kernel = own_kernel(handle);
    const Shape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    check_shape(kernel, shape);
    Stream& on = own_stream(stream);
    const bool grows_stack = std::cmp_greater(kernel.stack_bytes, kernel.context->stack_limit);
    if (grows_stack) set_stack_limit(*kernel.context, kernel.stack_bytes);
    const Launch launch{.kernel = kernel.function->name,
                        .grid = shape.blocks(),
                        .block = static_cast<int>(shape.threads()),
                        .shared_bytes = shared_bytes,
                        .device = kernel.context->device,
                        .parameters = pack_parameters(*kernel.function, values, extra),
                        .grew_stack = grows_stack};
    submit(on, [=, execute = state().configuration.execute](CUstream run_on, bool from_graph) {
      Launch placed = launch;
      placed.stream = run_on;
      placed.from_graph = from_graph;
      return run_launch(handle, shape, std::move(placed), execute);
    });
  });
}
