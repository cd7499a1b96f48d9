#include "gpu.hpp"

#include <fstream>
#include <sstream>

#include "support/fail.hpp"

namespace dynjit::probe {

using cuda::driver;

Gpu::Gpu(int ordinal) : ordinal_(ordinal) {
  CUcontext context = nullptr;
  driver().init(0);
  driver().device_get(&device_, ordinal);
  driver().primary_retain(&context, device_);
  driver().context_push(context);
  driver().stream_create(&stream_, CU_STREAM_NON_BLOCKING);
}

int Gpu::attribute(CUdevice_attribute attribute) const {
  int value = 0;
  driver().device_attribute(&value, attribute, device_);
  return value;
}

std::int64_t Gpu::memory_bytes() const {
  std::size_t bytes = 0;
  driver().device_memory(&bytes, device_);
  return static_cast<std::int64_t>(bytes);
}

gpu::DeviceBuffer Gpu::allocate(std::int64_t bytes) const { return gpu::DeviceBuffer(bytes, ordinal_); }

gpu::DeviceBuffer Gpu::upload(std::span<const std::byte> bytes) const {
  gpu::DeviceBuffer buffer = allocate(std::ssize(bytes));
  buffer.upload(bytes.data(), bytes.size(), stream_);
  return buffer;
}

Bytes Gpu::download(const gpu::DeviceBuffer& buffer, std::int64_t offset, std::int64_t bytes) const {
  Bytes host(bytes);
  driver().download(host.data(), address_of(buffer) + offset, host.size(), stream_);
  wait();
  return host;
}

void Gpu::fill(const gpu::DeviceBuffer& buffer, unsigned char byte) const {
  if (buffer.bytes() > 0) driver().fill(address_of(buffer), byte, buffer.bytes(), stream_);
}

void Gpu::wait() const { driver().stream_synchronize(stream_); }

CUfunction Gpu::function(const std::string& file, const std::string& entry) {
  if (!modules_.contains(file)) {
    std::ostringstream image;
    if (!(image << std::ifstream(file, std::ios::binary).rdbuf())) {
      fail(Code::invalid_argument, "cannot read {}; pack the bundle again", file);
    }
    CUmodule module = nullptr;
    driver().module_load(&module, image.str().c_str());
    modules_[file] = module;
  }
  CUfunction function = nullptr;
  driver().module_function(&function, modules_.at(file), entry.c_str());
  return function;
}

void Gpu::launch(CUfunction function, int blocks, int threads, int shared_bytes, void** arguments) const {
  driver().launch(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream_, arguments, nullptr);
}

Graph Gpu::capture(const std::function<void()>& work) const {
  const auto end_capture = driver_call<decltype(cuStreamEndCapture)>("cuStreamEndCapture");
  CUgraph graph = nullptr;
  driver_call<decltype(cuStreamBeginCapture)>("cuStreamBeginCapture_v2")(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL);
  try {
    work();
  } catch (...) {
    end_capture.attempt(stream_, &graph);  // The other sides need the stream.
    throw;
  }
  end_capture(stream_, &graph);

  CUgraphExec executable = nullptr;
  driver_call<decltype(cuGraphInstantiateWithFlags)>("cuGraphInstantiateWithFlags")(&executable, graph, 0);
  return {executable, [graph](CUgraphExec unused) {
            driver_call<decltype(cuGraphExecDestroy)>("cuGraphExecDestroy").attempt(unused);
            driver_call<decltype(cuGraphDestroy)>("cuGraphDestroy").attempt(graph);
          }};
}

void Gpu::replay(const Graph& graph) const {
  static const auto launch_graph = driver_call<decltype(cuGraphLaunch)>("cuGraphLaunch");
  launch_graph(graph.get(), stream_);
}

}  // namespace dynjit::probe
