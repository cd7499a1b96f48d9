// Launches GRiD's kernels as its own bindings do, on arrays in its own layout. grid/kernels.cu has their parameters.
#include <algorithm>

#include "outputs.hpp"
#include "side.hpp"

namespace dynjit::probe {
namespace {

constexpr float kGravity = -9.81F;

/// The share of the GPU's memory that GRiD's workspace may take. It has a slot for each block.
constexpr std::int64_t kGridWorkspaceShare = 8;

bool is_gradient(const Workload& work) { return work.algorithm.ends_with("_gradient"); }

/// A vector comes padded to nq values, and a gradient as two matrices in column-major order.
Outputs grid_outputs(const Gpu& gpu, const Workload& work, std::int64_t batch) {
  const std::int64_t nv = work.nv;
  if (!is_gradient(work)) return {gpu, work, batch, {work.nq}};
  std::vector<std::int64_t> order;
  for (const std::int64_t matrix : {0, 1}) {
    for (std::int64_t row = 0; row < nv; ++row) {
      for (std::int64_t column = 0; column < nv; ++column) order.push_back((matrix * nv + column) * nv + row);
    }
  }
  return {gpu, work, batch, {2 * nv * nv}, order};
}

/// Rows that hold these inputs side by side, each padded to nq values.
std::vector<double> padded_rows(const Workload& work, std::initializer_list<int> inputs) {
  std::vector<double> rows;
  for (std::int64_t state = 0; state < work.states; ++state) {
    for (const int input : inputs) {
      const std::int64_t size = std::ssize(work.inputs[input]) / work.states;
      const auto first = work.inputs[input].begin() + state * size;
      rows.insert(rows.end(), first, first + size);
      rows.resize(rows.size() + work.nq - size);
    }
  }
  return rows;
}

template <class T>
gpu::DeviceBuffer upload_table(const Gpu& gpu, const std::vector<T>& values) {
  return gpu.upload(std::as_bytes(std::span(values)));
}

class GridBatch {
 public:
  GridBatch(const Gpu& gpu, const Workload& work, std::int64_t batch, const Json& model)
      : outputs(grid_outputs(gpu, work, batch)),
        transforms_(upload_table<float>(gpu, model.at("transforms"))),
        topology_(upload_table<int>(gpu, model.at("topology"))),
        model_(upload_table<CUdeviceptr>(gpu, {address_of(transforms_), address_of(topology_)})),
        states_(gpu.upload(work.repeated(padded_rows(work, {0, 1, 2}), batch))),
        accelerations_(gpu.upload(work.repeated(padded_rows(work, {2}), batch))) {
    const auto slot_bytes = std::max(model.at("workspace_bytes").get<std::int64_t>(), std::int64_t{1});
    blocks = static_cast<int>(std::min(batch, gpu.memory_bytes() / kGridWorkspaceShare / slot_bytes));
    workspace_ = gpu.allocate(blocks * slot_bytes);
    gpu.fill(workspace_, 0);

    add(address_of(outputs.arrays[0]));
    if (work.algorithm != "inverse_dynamics") add(address_of(workspace_));
    add(address_of(states_));
    add(static_cast<int>(3 * work.nq));
    if (work.algorithm.starts_with("inverse")) add(address_of(accelerations_));
    add(CUdeviceptr{0});  // No external forces.
    add(address_of(model_));
    add(kGravity);
    add(static_cast<int>(batch));
  }

  Outputs outputs;
  int blocks = 0;
  std::vector<void*> arguments;

 private:
  template <class T>
  void add(T value) {
    arguments.push_back(values_.emplace_back(std::make_shared<T>(value)).get());
  }

  gpu::DeviceBuffer transforms_;
  gpu::DeviceBuffer topology_;
  gpu::DeviceBuffer model_;
  gpu::DeviceBuffer states_;
  gpu::DeviceBuffer accelerations_;
  gpu::DeviceBuffer workspace_;
  std::vector<std::shared_ptr<void>> values_;
};

}  // namespace

SideMaker grid_sides(Gpu& gpu, const Workload& work, std::int64_t batch, const Json& model) {
  return [&gpu, arrays = std::make_shared<GridBatch>(gpu, work, batch, model)](const Json& request) {
    CUfunction function = gpu.function(request.at("image"), request.at("entry"));
    const int threads = request.at("threads");
    const int shared_bytes = request.at("shared_bytes");
    cuda::driver().set_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);

    const auto enqueue = [=, &gpu] {
      gpu.launch(function, arrays->blocks, threads, shared_bytes, arrays->arguments.data());
    };
    const auto check = [=] {
      arrays->outputs.poison();
      enqueue();
      return arrays->outputs.check();
    };
    return Side{enqueue, check};
  };
}

}  // namespace dynjit::probe
