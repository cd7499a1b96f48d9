#pragma once

#include "backends/cuda/emulated_gpu.hpp"

namespace dynjit::testing {

/// Captures what `body` puts on the stream, in the strictest mode.
class Graph {
 public:
  Graph(CUstream stream, const std::function<void()>& body) {
    REQUIRE_CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    body();
    REQUIRE_CUDA(cuStreamEndCapture(stream, &graph_));
    REQUIRE_CUDA(cuGraphInstantiateWithFlags(&executable_, graph_, 0));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    cuGraphExecDestroy(executable_);
    cuGraphDestroy(graph_);
  }
  void replay(CUstream stream) const { REQUIRE_CUDA(cuGraphLaunch(executable_, stream)); }

 private:
  CUgraph graph_ = nullptr;
  CUgraphExec executable_ = nullptr;
};

}  // namespace dynjit::testing
