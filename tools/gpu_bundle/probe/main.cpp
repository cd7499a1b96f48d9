// Checks and times kernels on arrays that stay on a GPU. It reads one JSON request, which survey/probe.py writes:
//   {"device", "workload"?, "grid"?, "timing"?, "groups": [{"batch", "sides": [{"kind", …}]}]}
//       answers each group with a line, which lists what was found of each side, or its "problem";
//   {"source", "architecture", "cubin", "ptx"}
//       compiles CUDA source with NVRTC, into those two files. That needs no GPU.
#include <fstream>
#include <iostream>
#include <optional>

#include "backends/cuda/compile/nvrtc.hpp"
#include "side.hpp"
#include "stopwatch.hpp"
#include "support/fail.hpp"

namespace dynjit::probe {
namespace {

void compile_to_files(const Json& request) {
  const cuda::Binary binary = cuda::Nvrtc::find().compile(request.at("source"), {}, request.at("architecture"));
  for (const auto& [field, bytes] : {std::pair{"cubin", &binary.cubin}, std::pair{"ptx", &binary.ptx}}) {
    const std::string path = request.at(field);
    if (!(std::ofstream(path, std::ios::binary) << *bytes).flush()) fail(Code::unavailable, "cannot write {}", path);
  }
}

/// Makes the sides of one group. A library's arrays are made when its first side is.
class Group {
 public:
  Group(Gpu& gpu, const Workload* work, const Json& request, std::int64_t batch)
      : gpu_(gpu), work_(work), request_(request), batch_(batch) {}

  Side make(const Json& side) {
    const std::string kind = side.at("kind");
    if (kind == "fma") return fma_side(gpu_, side);
    if (kind == "turns") return taking_turns(make(side.at("first")), make(side.at("second")));
    if (work_ == nullptr) fail(Code::invalid_argument, "a side of kind {} needs a workload", kind);
    SideMaker& maker = makers_[kind];
    if (!maker) {
      maker =
          kind == "grid" ? grid_sides(gpu_, *work_, batch_, request_.at("grid")) : dynjit_sides(gpu_, *work_, batch_);
    }
    return maker(side);
  }

 private:
  static Side taking_turns(const Side& first, const Side& second) {
    const auto enqueue = [=] {
      first.enqueue();
      second.enqueue();
    };
    const auto check = [=] {
      second.check();
      return first.check();
    };
    return {enqueue, check};
  }

  Gpu& gpu_;
  const Workload* work_;
  const Json& request_;
  std::int64_t batch_;
  std::map<std::string, SideMaker> makers_;
};

/// A side that is wrong, or cannot be launched, is not timed and does not stop the others.
Json check_and_time(const Gpu& gpu, Group& group, const Json& requested, const Json& timing) {
  Json findings = Json::array();
  std::vector<Side> right;
  for (const Json& description : requested) {
    try {
      Side side = group.make(description);
      findings.push_back(side.check());
      if (!timing.is_null()) right.push_back(std::move(side));
    } catch (const Error& error) {
      findings.push_back({{"problem", error.what()}});
    }
  }
  if (right.empty()) return findings;
  const std::vector<Json> times = time_in_turn(gpu, right, timing);
  auto next = times.begin();
  for (Json& found : findings) {
    if (!found.contains("problem")) found["times"] = *next++;
  }
  return findings;
}

void answer(const Json& request) {
  if (request.contains("source")) return compile_to_files(request);
  Gpu gpu(request.at("device"));
  std::optional<Workload> work;
  if (request.contains("workload")) work.emplace(request["workload"]);
  for (const Json& description : request.at("groups")) {
    Group group(gpu, work ? &*work : nullptr, request, description.at("batch"));
    std::cout << check_and_time(gpu, group, description.at("sides"), request.value("timing", Json())) << '\n'
              << std::flush;
  }
}

}  // namespace
}  // namespace dynjit::probe

/// The request is in the file that the one argument names, since a profiler may keep the standard input to itself.
int main(int count, char** words) {
  try {
    if (count != 2) throw std::invalid_argument("give one file, which holds a JSON request");
    dynjit::probe::answer(dynjit::probe::Json::parse(std::ifstream(words[1])));
  } catch (const std::exception& error) {
    std::cerr << "dynjit_gpu_probe: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
