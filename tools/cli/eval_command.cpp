#include <algorithm>
#include <map>

#include "commands.hpp"
#include "dynjit/parameters.hpp"
#include "input_text.hpp"
#include "json_arrays.hpp"
#include "messages.hpp"
#include "progress_bar.hpp"
#include "subject.hpp"

namespace dynjit::cli {
namespace {

/// Turns on the optional inputs that the file has keys for.
void enable_optional_inputs(const std::vector<JsonArray>& given, KernelOptions& options) {
  for (const JsonArray& array : given) {
    if (array.name == "f_ext") options.f_ext = true;
    if (array.name == "f_ext_path") options.f_ext_path = true;
    if (array.name == "a_guess") options.a_guess = true;
    const bool is_obstacle = array.name == "spheres" || array.name == "capsules" || array.name == "boxes";
    if (is_obstacle && std::ranges::count(options.obstacles, array.name) == 0) options.obstacles.push_back(array.name);
    const bool is_parameter = std::ranges::count(parameters(), array.name, &ParameterInfo::name) > 0;
    if (is_parameter && std::ranges::count(options.parameters, array.name) == 0)
      options.parameters.push_back(array.name);
  }
}

/// The axes of one sample of each input, as far as they are known before anything is compiled.
std::map<std::string, std::size_t> sample_ranks(const Subject& subject) {
  std::map<std::string, std::size_t> sample_rank;
  if (subject.function()) {
    for (const ArrayInfo& input : subject.function()->inputs()) sample_rank[input.name] = input.shape.size();
    return sample_rank;
  }
  for (const AlgorithmInfo& row : algorithms()) {
    const auto is_named = [&](const std::string& name) {
      return !name.empty() && subject.name().find(name) != std::string::npos;
    };
    if (!is_named(row.name) && !is_named(row.alias)) continue;
    for (const ArgumentInfo& input : row.inputs)
      sample_rank[input.name] = std::max(sample_rank[input.name], input.shape.size());
  }
  return sample_rank;
}

/// The first extent of an array that has one axis more than a sample. It only chooses what is compiled first.
std::int64_t likely_batch(const std::vector<JsonArray>& given, const Subject& subject) {
  const std::map<std::string, std::size_t> sample_rank = sample_ranks(subject);
  for (const JsonArray& array : given) {
    const auto rank = sample_rank.find(array.name);
    if (rank != sample_rank.end() && array.shape.size() == rank->second + 1) return array.shape[0];
  }
  return 1;
}

void draw_within_limits(const Model& model, const AnyKernel& kernel, std::uint64_t seed, HostBatch& batch) {
  auto info = kernel.inputs().begin();
  for (HostArray& input : batch.inputs) {
    if ((info++)->space == Space::configuration) {
      input.assign(model.random_configuration(batch.sizes.batch, seed++));
    }
  }
}

/// Such as "[B, T, 7], or [T, 7] to share it across the batch".
std::string wanted_shapes(const ArrayInfo& info, const std::vector<std::string>& size_names) {
  const std::string sample = shape_text(info, size_names);
  if (info.shared) return sample + ", which the whole batch shares";
  if (info.shape.empty()) return "[B], or one number to share it across the batch";
  return fmt::format("[B, {}, or {} to share it across the batch", sample.substr(1), sample);
}

/// Whether lists of shape `written` spell an array of this shape.
bool spells(const ArrayShape& written, ArrayShape shape) {
  if (const auto empty = std::find(shape.begin(), shape.end(), 0); empty != shape.end()) {
    shape.erase(empty + 1, shape.end());
  }
  return written == shape;
}

/// Matches the file's arrays to a kernel's inputs, and finds the batch and the named sizes from their shapes.
class InputBinder {
 public:
  InputBinder(const Subject& subject, const AnyKernel& kernel, const std::vector<JsonArray>& given, std::string label)
      : subject_(subject),
        kernel_(kernel),
        size_names_(kernel.size_names()),
        label_(std::move(label)),
        arrays_(kernel.inputs().size()) {
    if (subject.model() && size_names_ == std::vector<std::string>{"steps"}) size_names_ = {"T"};
    match_names(given);
    for (std::size_t i = 0; i < arrays_.size(); ++i) learn_extents(kernel.inputs()[i], *arrays_[i]);
  }

  HostBatch bind(std::int64_t group) const {
    std::vector<bool> shared;
    for (std::size_t i = 0; i < arrays_.size(); ++i) shared.push_back(is_shared(kernel_.inputs()[i], *arrays_[i]));
    Sizes sizes = sizes_;
    sizes.group = group;
    HostBatch batch(kernel_, sizes, shared);
    for (std::size_t i = 0; i < arrays_.size(); ++i) batch.inputs[i].assign(arrays_[i]->values);
    return batch;
  }

 private:
  void match_names(const std::vector<JsonArray>& given) {
    std::vector<std::string> names;
    for (const ArrayInfo& info : kernel_.inputs()) names.push_back(info.name);
    for (const JsonArray& array : given) {
      const auto found = std::find(names.begin(), names.end(), array.name);
      if (found == names.end()) {
        fail(Code::unknown_name, "{}: unknown key {}; {} takes {}", label_, in_quotes(array.name), kernel_.algorithm(),
             joined(names));
      }
      arrays_[static_cast<std::size_t>(found - names.begin())] = &array;
    }
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (arrays_[i] == nullptr) refuse(kernel_.inputs()[i], "is missing");
      if (!arrays_[i]->fault.empty()) refuse(kernel_.inputs()[i], arrays_[i]->fault);
    }
  }

  /// The first array to show the batch, or a named size, sets it.
  void learn_extents(const ArrayInfo& info, const JsonArray& array) {
    const ArrayShape& shape = array.shape;
    const auto extent = [&](std::size_t axis) { return axis < shape.size() ? shape[axis] : 0; };
    const auto with = [](std::int64_t batch, std::int64_t length) {
      Sizes sizes(Extents{batch});
      sizes.named.fill(length);
      return sizes;
    };
    const bool is_one_row = spells(shape, sample_shape(info, with(1, extent(0))));
    if (!is_one_row && (info.shared || !spells(shape, batched_shape(info, with(extent(0), extent(1)))))) {
      refuse(info, shape.empty() ? "is one number" : fmt::format("has shape [{}]", joined(shape)));
    }
    if (!is_one_row && batch_source_.empty()) {
      batch_source_ = info.name;
      sizes_.batch = extent(0);
    }
    if (!info.per_step()) return;
    // A bare [] is also an empty batch, so it leaves the size to a later array.
    const int size = index_of_size(info.shape[0]);
    if (extent(0) > 0 && size_sources_.at(size).empty()) {
      size_sources_.at(size) = info.name;
      sizes_.named.at(size) = extent(is_one_row ? 0 : 1);
    }
  }

  bool is_shared(const ArrayInfo& info, const JsonArray& array) const {
    if (spells(array.shape, sample_shape(info, sizes_))) return true;
    if (spells(array.shape, batched_shape(info, sizes_))) return false;
    std::vector<std::string> known;
    if (!batch_source_.empty()) known.push_back(fmt::format("'{}' makes B = {}", batch_source_, sizes_.batch));
    if (info.per_step()) {
      const int size = index_of_size(info.shape[0]);
      known.push_back(
          fmt::format("'{}' makes {} = {}", size_sources_.at(size), size_names_.at(size), sizes_.named.at(size)));
    }
    refuse(info, fmt::format("has shape [{}], but {}", joined(array.shape), joined(known, " and ")));
  }

  [[noreturn]] void refuse(const ArrayInfo& info, const std::string& fault) const {
    const Model* model = subject_.model();
    const std::string robot = model ? fmt::format(" on {} (nq {}, nv {}; see `dynjit info`)", in_quotes(model->name()),
                                                  model->nq(), model->nv())
                                    : "";
    fail(Code::shape_mismatch, "{}: '{}' {}. {}{} wants shape {}", label_, info.name, fault, kernel_.algorithm(), robot,
         wanted_shapes(info, size_names_));
  }

  const Subject& subject_;
  const AnyKernel& kernel_;
  std::vector<std::string> size_names_;
  std::string label_;
  std::vector<const JsonArray*> arrays_;  ///< In the order of the kernel's inputs.
  Sizes sizes_ = Extents();
  std::string batch_source_;
  std::array<std::string, kMaxSizes> size_sources_;
};

void run_and_print(const AnyKernel& kernel, HostBatch batch, bool with_inputs) {
  with_progress_bar(kernel.algorithm(), [&] { batch.run(kernel); });
  std::vector<const HostArray*> printed;
  for (const HostArray& input : batch.inputs) {
    const auto same_name = [&](const HostArray& output) { return output.name() == input.name(); };
    if (with_inputs && std::none_of(batch.outputs.begin(), batch.outputs.end(), same_name)) printed.push_back(&input);
  }
  for (const HostArray& output : batch.outputs) printed.push_back(&output);
  print_json_arrays(printed);
}

}  // namespace

void eval_command(const Request& request) {
  const Subject subject = load_subjects(request).front();
  Request completed = request;
  if (!request.input) {
    completed.kernel.gpu.first_batch = request.extents.batch;
    const AnyKernel kernel = subject.prepare(completed);
    HostBatch batch = subject.random_batch(kernel, request);
    if (request.within_limits) draw_within_limits(*subject.model(), kernel, request.seed, batch);
    return run_and_print(kernel, std::move(batch), request.with_inputs);
  }
  const std::string label = input_label(*request.input);
  const std::vector<JsonArray> given = parse_json_arrays(read_input_text(*request.input), label, request.dtype);
  if (subject.model()) enable_optional_inputs(given, completed.kernel);
  completed.kernel.gpu.first_batch = likely_batch(given, subject);
  const AnyKernel kernel = subject.prepare(completed);
  run_and_print(kernel, InputBinder(subject, kernel, given, label).bind(request.group), request.with_inputs);
}

}  // namespace dynjit::cli
