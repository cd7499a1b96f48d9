#include "outputs.hpp"
#include "side.hpp"

namespace dynjit::probe {
namespace {

GpuOptions layout_of(const Json& layout) {
  GpuOptions options = {.samples_per_block = layout.value("samples_per_block", 0),
                        .block_size = layout.value("block_size", 0),
                        .expected_batch = layout.value("expected_batch", std::int64_t{0}),
                        .autotune = layout.value("autotune", false)};
  if (layout.contains("tier")) options.tier = parse<Tier>(layout["tier"].get<std::string>());
  if (layout.contains("shared_budget")) options.shared_budget = layout["shared_budget"].get<std::int64_t>();
  return options;
}

/// Packed rows on the device, and three ways to compute them.
class DynjitBatch {
 public:
  DynjitBatch(const Gpu& gpu, const Workload& work, std::int64_t batch)
      : outputs(gpu, work, batch, work.output_sizes), gpu_(gpu), work_(work), extents_{batch, work.steps} {
    for (const std::vector<double>& rows : work.inputs) {
      input_views_.emplace_back(inputs_.emplace_back(gpu.upload(work.repeated(rows, batch))).data());
    }
    for (const gpu::DeviceBuffer& array : outputs.arrays) output_views_.emplace_back(array.data());
  }

  void launch(const AnyKernel& kernel, Workspace& workspace) const {
    kernel.launch(input_views_, output_views_, extents_, workspace, gpu_.stream());
  }

  /// Through the copy pipeline. The results go back to the device, where they are checked like any others.
  void run_on_host_arrays(const AnyKernel& kernel) {
    std::vector<Bytes> host_inputs;
    std::vector<InputView> in;
    for (const auto& rows : work_.inputs)
      in.emplace_back(host_inputs.emplace_back(work_.repeated(rows, extents_.batch)).data());
    std::vector<Bytes> host_outputs;
    std::vector<OutputView> out;
    for (const gpu::DeviceBuffer& array : outputs.arrays) {
      out.emplace_back(host_outputs.emplace_back(gpu_.download(array, 0, array.bytes())).data());
    }
    kernel.run(in, out, extents_);
    for (std::size_t i = 0; i < out.size(); ++i) {
      outputs.arrays[i].upload(host_outputs[i].data(), host_outputs[i].size(), gpu_.stream());
    }
  }

  /// As a framework captures a call: the workspace is made during the capture, and dropped before the graph runs.
  /// Where the driver has memory pools, the kernel writes to memory that the graph itself allocates.
  void replay_a_capture_that_allocates(const AnyKernel& kernel) const {
    const bool has_pools = has_memory_pools();
    const Graph graph = gpu_.capture([&] {
      Workspace workspace = kernel.workspace(extents_.batch, extents_.steps);
      has_pools ? launch_into_graph_memory(kernel, workspace) : launch(kernel, workspace);
    });
    gpu_.replay(graph);
    gpu_.allocate(1);  // dynjit frees what was dropped when it next allocates, and must spare this workspace.
    outputs.poison();
    gpu_.replay(graph);
    gpu_.wait();
  }

  bool has_memory_pools() const { return gpu_.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0; }

  Outputs outputs;

 private:
  void launch_into_graph_memory(const AnyKernel& kernel, Workspace& workspace) const {
    std::vector<CUdeviceptr> addresses(outputs.arrays.size());
    std::vector<OutputView> views;
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      driver_call<decltype(cuMemAllocAsync)>("cuMemAllocAsync")(&addresses[i], outputs.bytes_in_batch(i),
                                                                gpu_.stream());
      views.emplace_back(reinterpret_cast<void*>(addresses[i]));
    }
    kernel.launch(input_views_, views, extents_, workspace, gpu_.stream());
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      driver_call<decltype(cuMemcpyDtoDAsync)>("cuMemcpyDtoDAsync_v2")(address_of(outputs.arrays[i]), addresses[i],
                                                                       outputs.bytes_in_batch(i), gpu_.stream());
      driver_call<decltype(cuMemFreeAsync)>("cuMemFreeAsync")(addresses[i], gpu_.stream());
    }
  }

  const Gpu& gpu_;
  const Workload& work_;
  Extents extents_;
  std::vector<gpu::DeviceBuffer> inputs_;
  std::vector<InputView> input_views_;
  std::vector<OutputView> output_views_;
};

}  // namespace

SideMaker dynjit_sides(Gpu& gpu, const Workload& work, std::int64_t batch) {
  return [&gpu, &work, batch, arrays = std::make_shared<DynjitBatch>(gpu, work, batch)](const Json& request) {
    const AnyKernel kernel = work.compile(Executor::cuda(gpu.ordinal()), layout_of(request.at("layout")));
    const auto workspace = std::make_shared<Workspace>(kernel.workspace(batch, work.steps));

    const auto enqueue = [=] { arrays->launch(kernel, *workspace); };
    const auto check = [=, via = request.at("via").get<std::string>()] {
      arrays->outputs.poison();
      if (via == "run") {
        arrays->run_on_host_arrays(kernel);
      } else if (via == "capture") {
        arrays->replay_a_capture_that_allocates(kernel);
      } else {
        enqueue();
      }
      Json found = arrays->outputs.check();
      if (via == "capture") found["graph_memory"] = arrays->has_memory_pools();
      return found;
    };
    return Side{enqueue, check};
  };
}

}  // namespace dynjit::probe
