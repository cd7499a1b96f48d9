// The device functions of `dynjit emit --header`, in examples/inline and around a time loop.
#include "algorithms/robots.hpp"
#include "backends/cuda/compile/nvrtc.hpp"
#include "backends/cuda/emulated_gpu.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::testing {
namespace {

/// A user's own CUDA source, compiled by NVRTC and loaded with the arrays that its kernels use.
class UserProgram {
 public:
  explicit UserProgram(const std::string& source) {
    const cuda::Binary binary = cuda::Nvrtc::find().compile(source, {}, emulator::Device().architecture);
    emulator::register_image(binary.cubin, binary.ptx);
    REQUIRE_CUDA(cuModuleLoadData(&module_, binary.cubin.data()));
  }
  ~UserProgram() {
    for (const auto& [address, count] : arrays_) cuMemFree(address);
    cuModuleUnload(module_);
  }

  CUdeviceptr allocate(std::size_t count) {
    CUdeviceptr address = 0;
    REQUIRE_CUDA(cuMemAlloc(&address, count * sizeof(float)));
    arrays_[address] = count;
    return address;
  }

  CUdeviceptr upload(const Numbers& numbers) {
    const std::vector<float> values(numbers.begin(), numbers.end());
    const CUdeviceptr address = allocate(values.size());
    REQUIRE_CUDA(cuMemcpyHtoD(address, values.data(), values.size() * sizeof(float)));
    return address;
  }

  Numbers download(CUdeviceptr address) const {
    std::vector<float> values(arrays_.at(address));
    REQUIRE_CUDA(cuMemcpyDtoH(values.data(), address, values.size() * sizeof(float)));
    return {values.begin(), values.end()};
  }

  template <class... Arguments>
  void run(const char* name, int blocks, int threads, Arguments... arguments) const {
    CUfunction kernel = nullptr;
    REQUIRE_CUDA(cuModuleGetFunction(&kernel, module_, name));
    void* pointers[] = {&arguments...};
    REQUIRE_CUDA(cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, nullptr, pointers, nullptr));
    REQUIRE_CUDA(cuCtxSynchronize());
  }

 private:
  HostContext context_;
  CUmodule module_ = nullptr;
  std::map<CUdeviceptr, std::size_t> arrays_;
};

TEST_CASE("the inline example controls the arm and linearises it") {
  constexpr int kRobots = 35, kKnots = 3, kJoints = 7;
  constexpr float kFrequency = 4, kDt = 0.125;
  const EmulatedGpu gpu;
  const Subject arm(robot_at(kArm), {.integrator = Integrator::euler});
  std::string source = text_of("examples/inline/controller.cu");
  const std::string include = "#include \"arm.cuh\"";
  source.replace(source.find(include), include.size(),
                 gpu::cuda_header(arm.model, {"inverse_dynamics", "forward_dynamics_gradient"}, Dtype::f32));
  UserProgram program(source);

  const Numbers states = noise(kRobots * 2 * kJoints, 1), target = noise(kJoints, 2);
  const CUdeviceptr d_states = program.upload(states), d_torques = program.allocate(kRobots * kJoints);
  program.run("computed_torque", 2, 32, d_states, program.upload(target), kFrequency, d_torques, kRobots);
  const Numbers torques = program.download(d_torques);
  const auto sample = [&](int index) {
    return Named{{"q", slice(states, 2 * kJoints * index, kJoints)},
                 {"v", slice(states, 2 * kJoints * index + kJoints, kJoints)},
                 {"tau", slice(torques, kJoints * index, kJoints)},
                 {"dt", {kDt}}};
  };
  for (int index = 0; index < kRobots; ++index) {
    Named x = sample(index);
    const Numbers spring = plus(times(plus(target, x["q"], -1), {kFrequency * kFrequency}), x["v"], -2 * kFrequency);
    CHECK(error_of(arm("forward_dynamics", x)["a"], spring) < 1e-4);
  }

  Numbers A, B;
  for (int index = 0; index < kKnots; ++index) {
    Named gradient = arm("step_gradient", sample(index));
    A = joined(A, gradient["A"]);
    B = joined(B, gradient["B"]);
  }
  for (const int threads : {32, 80, 256}) {
    const CUdeviceptr d_A = program.allocate(A.size()), d_B = program.allocate(B.size());
    program.run("linearise", kKnots, threads, d_states, d_torques, kDt, d_A, d_B);
    CHECK(error_of(program.download(d_A), A) < 1e-4);
    CHECK(error_of(program.download(d_B), B) < 1e-4);
  }
}

TEST_CASE("a thread or a block runs a rollout and its reverse mode inline") {
  constexpr Extents kExtents{1, 3};
  const EmulatedGpu gpu;
  const Model model = Model::from_string(random_urdf(1, {.joints = 2, .types = {"revolute"}, .mimic_share = 0}));
  UserProgram program(gpu::cuda_header(model, {"rollout_vjp"}, Dtype::f32, {.outputs = {"tau_bar"}}) + R"(
    namespace vjp = robot::rollout_vjp;
    extern "C" __global__ void both(const float* q, const float* v, const float* tau, const float* dt,
                                    const float* q_bar, const float* v_bar, float* by_thread, float* by_block) {
      __shared__ float shared_tape[3 * vjp::tape_size], scratch[vjp::scratch_size];
      float tape[3 * vjp::tape_size];
      if (threadIdx.x == 5) vjp::thread(q, v, tau, dt, q_bar, v_bar, by_thread, tape, 3);
      vjp::block(q, v, tau, dt, q_bar, v_bar, by_block, shared_tape, 3, scratch);
    })");
  const AnyKernel reference = model.compile("rollout_vjp", Dtype::f64, {.executor = Executor::reference()});
  const Arrays in = random_inputs(model, reference, kExtents);
  const Numbers wanted = run_guarded(reference, in, kExtents)[2];
  const CUdeviceptr by_thread = program.allocate(wanted.size()), by_block = program.allocate(wanted.size());
  program.run("both", 1, 64, program.upload(in[0]), program.upload(in[1]), program.upload(in[2]), program.upload(in[3]),
              program.upload(in[4]), program.upload(in[5]), by_thread, by_block);
  CHECK(error_of(program.download(by_thread), wanted) < 1e-6);
  CHECK(error_of(program.download(by_block), wanted) < 1e-6);
}

}  // namespace
}  // namespace dynjit::testing
