#include "flags.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>

#include "dynjit/cache.hpp"
#include "messages.hpp"

namespace dynjit::cli {
namespace {

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// A name may hold a comma as "\,".
std::vector<std::string> comma_separated(const std::string& text) {
  std::vector<std::string> items(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',') {
      items.emplace_back();
    } else {
      items.back() += text[text.compare(i, 2, "\\,") == 0 ? ++i : i];
    }
  }
  for (std::string& item : items) {
    item.erase(item.find_last_not_of(' ') + 1).erase(0, item.find_first_not_of(' '));
    if (item.empty()) fail(Code::invalid_argument, "{} has an empty item; write a list as A,B", in_quotes(text));
  }
  return items;
}

void read_gravity(const std::string& text, std::array<double, 3>& gravity) {
  const std::vector<std::string> items = comma_separated(text);
  if (items.size() != gravity.size()) {
    fail(Code::invalid_argument, "{} is not three numbers, such as 0,0,-9.81", in_quotes(text));
  }
  std::transform(items.begin(), items.end(), gravity.begin(), parse_real);
}

void read_lock(const std::string& text, std::map<std::string, double>& locked) {
  const std::size_t equals = text.rfind('=');
  const std::string joint = text.substr(0, equals);
  if (!locked.emplace(joint, equals == std::string::npos ? 0 : parse_real(text.substr(equals + 1))).second) {
    fail(Code::invalid_argument, "joint {} is named twice", in_quotes(joint));
  }
}

ExtraFrame parse_extra_frame(const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::vector<std::string> items =
      equals == std::string::npos ? std::vector<std::string>{} : comma_separated(text.substr(equals + 1));
  if (items.size() != 4 && items.size() != 7) {
    fail(Code::invalid_argument, "{} is not a name, a link and 3 or 6 numbers, such as tip=link7,0,0,0.1",
         in_quotes(text));
  }
  ExtraFrame frame{.name = text.substr(0, equals), .link = items[0]};
  std::transform(items.begin() + 1, items.begin() + 4, frame.xyz.begin(), parse_real);
  std::transform(items.begin() + 4, items.end(), frame.rpy.begin(), parse_real);
  return frame;
}

}  // namespace

std::int64_t parse_count(const std::string& text, std::int64_t least, std::int64_t most) {
  const auto count = whole_text_as<std::int64_t>(text);
  if (!count || *count < least || *count > most) {
    fail(Code::invalid_argument, "{} is not a whole number from {} to {}", in_quotes(text), least, most);
  }
  return *count;
}

double parse_real(const std::string& text) {
  const auto real = whole_text_as<double>(text);
  if (!real || !std::isfinite(*real)) fail(Code::invalid_argument, "{} is not a finite number", in_quotes(text));
  return *real;
}

CLI::Option* Flags::toggle(const std::string& name, bool& target, const std::string& help, bool value) {
  return command_
      .add_flag_callback(
          name, [&target, value] { target = value; }, help)
      ->group(group_);
}

CLI::Option* Flags::value(const std::string& name, const std::string& type, const std::string& help, Reader read) {
  const CLI::callback_t read_all = [name, read = std::move(read)](const CLI::results_t& texts) {
    try {
      for (const std::string& text : texts) read(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  return command_.add_option(name, read_all, help)->type_name(type)->group(group_);
}

CLI::Option* Flags::list(const std::string& name, const std::string& type, const std::string& help, Reader read) {
  const Reader read_items = [read = std::move(read)](const std::string& text) {
    for (const std::string& item : comma_separated(text)) read(item);
  };
  return value(name, type, help, read_items)->take_all();
}

CLI::Option* Flags::names(const std::string& name, std::vector<std::string>& target, const std::string& help) {
  return list(name, "A,B", help, [&target](const std::string& item) { target.push_back(item); });
}

CLI::Option* Flags::positive(const std::string& name, double& target, const std::string& type,
                             const std::string& help) {
  return value(name, type, help, [&target](const std::string& text) {
    target = parse_real(text);
    if (target <= 0) fail(Code::invalid_argument, "{} is not above zero", in_quotes(text));
  });
}

void add_model_flags(CLI::App& command, ModelOptions& options) {
  Flags flags(command, "Robot");
  flags.toggle("--floating-base", options.floating_base, "Add a free joint at the root, unless the file has one");
  flags.value("--gravity", "X,Y,Z", "In the world frame (default 0,0,-9.81)",
              [&](const std::string& text) { read_gravity(text, options.gravity); });
  flags.names("--joint-order", options.joint_order, "The order of the joints in q and v");
  flags.list("--lock", "JOINT[=POSITION],...", "Weld these joints, at zero by default",
             [&](const std::string& item) { read_lock(item, options.locked_joints); });
  flags.list("--armature", "X,...", "Rotor inertias: nv values, or one for every hinge and slide",
             [&](const std::string& item) { options.armature.push_back(parse_real(item)); });
  flags.toggle("--damping", options.damping, "Apply the file's viscous damping");
  flags.toggle("--friction", options.friction, "Apply the file's Coulomb friction, smoothed");
  flags.positive("--friction-velocity", options.friction_velocity, "V", "The width of that smoothing (default 0.01)");
  flags.toggle("--uncouple-mimic", options.uncouple_mimic, "Give each mimic joint a coordinate of its own");
  flags.choice<Convention>("--convention", options.convention, "pinocchio|mujoco", "The layout of free joints");
  flags.toggle("--lenient", options.lenient,
               "Skip, with a warning each, the defects that other URDF readers pass over");
  flags
      .value("--extra-frame", "NAME=LINK,X,Y,Z[,ROLL,PITCH,YAW]", "Add a frame at an offset from a link",
             [&](const std::string& text) { options.extra_frames.push_back(parse_extra_frame(text)); })
      ->take_all();
}

void add_kernel_flags(CLI::App& command, Request& request) {
  KernelOptions& options = request.kernel;
  Flags kernel(command, "Kernel");
  kernel.choice<Dtype>("--dtype", request.dtype, "f32|f64", "The precision (default f32)");
  kernel.names("--frames", options.frames, "Links, for the frame algorithms and for f_ext");
  kernel.choice<ReferenceFrame>("--reference-frame", options.reference_frame, "local_world_aligned|local|world",
                                "Of frame quantities and of f_ext");
  kernel.choice<Integrator>("--integrator", options.integrator, "semi_implicit_euler|euler|midpoint|rk4",
                            "For the stepping algorithms");
  kernel.toggle("--f-ext", options.f_ext, "Add the input f_ext: one wrench on each frame");
  kernel.toggle("--f-ext-path", options.f_ext_path, "Add a rollout's input f_ext_path: such wrenches for each step");
  kernel.names("--parameters", options.parameters, "Make inputs of inertia, armature, damping, friction or gravity");
  kernel.names("--inertia-bodies", options.inertia_bodies, "The links that the input inertia covers (default all)");
  kernel.names("--outputs", options.outputs, "Compute only these outputs, in this order");
  kernel.toggle("--precise", options.precise, "Forward and step gradients: more digits for more operations");

  Flags executor(command, "Executor");
  executor.choice<ExecutorKind>("--executor", options.executor.kind, "auto|cuda|cpu|reference",
                                "auto takes the GPU where one works, else the CPU");
  executor.count("--device", options.executor.device, 0, "The CUDA ordinal (default 0)");
  executor.count("--threads", options.executor.threads, 0, "The most CPU threads (default 0: one per core)");
  executor.choice<VectorUnit>("--vector-unit", options.executor.vector_unit, "auto|avx2|avx512",
                              "The CPU executor's instructions");

  Flags layout(command, "GPU layout, which never changes a result");
  layout.choice<Tier>("--tier", options.gpu.tier, "shared|lite|minimal", "Shared memory: all there is, 48 KB or none");
  layout.value("--shared-budget", "BYTES", "Less shared memory than the tier's, such as 16K",
               [&](const std::string& text) {
                 options.gpu.shared_budget =
                     static_cast<std::int64_t>(std::min<std::uint64_t>(parse_byte_size(text), INT64_MAX));
               });
  layout.count("--samples-per-block", options.gpu.samples_per_block, 0, "1, 2, 4, 8, 16 or 32");
  layout.count("--block-size", options.gpu.block_size, 0, "Threads in a block");
  layout.count("--expected-batch", options.gpu.expected_batch, 0, "Takes the layout of this batch for every batch");
  layout.toggle("--no-autotune", options.gpu.autotune, "Do not time block sizes when preparing the kernel", false);
}

}  // namespace dynjit::cli
