#include "side.hpp"
#include "support/fail.hpp"

namespace dynjit::probe {

Side fma_side(Gpu& gpu, const Json& request) {
  CUfunction function = gpu.function(request.at("image"), request.at("entry"));
  const int blocks = request.at("blocks");
  const int threads = request.at("threads");
  const auto counts = std::make_shared<gpu::DeviceBuffer>(gpu.allocate(sizeof(float) * blocks * threads));

  const auto enqueue = [=, &gpu, passes = request.at("passes").get<int>()] {
    CUdeviceptr address = address_of(*counts);
    float one = 1;
    int passes_to_run = passes;
    void* arguments[] = {&address, &one, &passes_to_run};
    gpu.launch(function, blocks, threads, 0, arguments);
  };
  const auto check = [=, &gpu, fmas = request.value("fmas", 0.0F)] {
    gpu.fill(*counts, 0);
    enqueue();
    std::vector<float> counted(counts->bytes() / sizeof(float));
    counts->download(counted.data(), counts->bytes(), gpu.stream());
    for (const float count : counted) {
      if (count != fmas) fail(Code::internal, "a thread counted {} FMAs, not {}", count, fmas);
    }
    return Json::object();
  };
  return {enqueue, check};
}

}  // namespace dynjit::probe
