#include <algorithm>

#include "backends/cuda/codegen/generate.hpp"
#include "backends/cuda/codegen/statements.hpp"
#include "support/names.hpp"

namespace dynjit::cuda {
namespace {

/// One algorithm's size constants and its two functions.
class FunctionWriter {
 public:
  FunctionWriter(Text& text, const InlineFunction& function)
      : text_(text), function_(function), name_(identifier_of(function.signature)) {
    for (const ArrayInfo& input : function.signature.inputs) arrays_.push_back(input.name);
    // An input can have the name of an output, as in a fused kernel.
    for (const ArrayInfo& output : function.signature.outputs) {
      arrays_.push_back(std::ranges::count(arrays_, output.name) > 0 ? output.name + "_out" : output.name);
    }
  }

  void write() {
    const Dtype dtype = function_.signature.dtype;
    const ir::Schedule for_thread = per_thread_schedule(function_.program, dtype);
    const ir::Schedule for_block = cooperative_schedule(function_.program, dtype);
    text_.line("namespace {} {{", name_);
    text_.line("");
    for (std::size_t k = 0; k < arrays_.size(); ++k) {
      const ir::ScheduledArray& array = for_block.arrays[k];
      text_.line("constexpr int {}_size = {};{}", arrays_[k], array.width, array.per_step ? "  // For each step." : "");
    }
    write_tape_size(for_block.scratch);
    write_constant_tables(text_, "constant", for_block, dtype);
    text_.line("constexpr int scratch_size = {};", std::max(for_block.slots, 1));
    text_.line("");

    PhaseWriter thread_phases(text_, "thread", for_thread, {dtype});
    text_.line("// One thread computes one sample.");
    text_.line("static __device__ __forceinline__ void thread({}) {{", parameters(for_thread));
    text_.line("real arena[{}];", std::max(for_thread.slots, 1));
    write_body(for_thread, thread_phases, false);

    PhaseWriter block_phases(text_, "block", for_block, {dtype});
    text_.line("// Every thread of a block of at least 32 calls this, to compute one sample together.");
    text_.line("static __device__ __forceinline__ void block({}, real* scratch) {{", parameters(for_block));
    text_.line("const Worker worker(1);");
    text_.line("const Arena arena = scratch;");
    text_.line("__syncthreads();");
    write_body(for_block, block_phases, true);
    text_.line("}}  // namespace {}", name_);
    text_.line("");
  }

 private:
  static bool has_tape(const ir::Amount& scratch) {
    return scratch.fixed > 0 || std::ranges::max(scratch.per_size) > 0;
  }

  /// The caller lends the scratch tables their memory, as `tape`.
  void write_tape_size(const ir::Amount& scratch) {
    if (!has_tape(scratch)) return;
    text_.line("constexpr int tape_fixed_size = {};", scratch.fixed);
    for (int k = 0; k < function_.signature.size_count(); ++k) {
      text_.line("constexpr int tape_size{} = {};  // More for each of {}.", k == 0 ? "" : fmt::format("_{}", k),
                 scratch.per_size[k], count_text(named_size(k)));
    }
  }

  std::string parameters(const ir::Schedule& schedule) const {
    std::vector<std::string> words;
    for (std::size_t k = 0; k < arrays_.size(); ++k) {
      words.push_back(
          fmt::format("{}real* {}", schedule.arrays[k].role == ir::Array::Role::input ? "const " : "", arrays_[k]));
    }
    if (has_tape(schedule.scratch)) words.emplace_back("real* tape");
    for (int k = 0; k < function_.signature.size_count(); ++k)
      words.push_back("long long " + count_text(named_size(k)));
    return joined(words);
  }

  std::string row_of(const ir::Schedule& schedule, int array) const {
    return schedule.arrays[array].per_step ? fmt::format("{0} + step * {0}_size", arrays_[array]) : arrays_[array];
  }

  void open_inputs(const ir::Schedule& schedule, const ir::Body& body) {
    for (const int array : body.reads) text_.line("const InputRow in_{} = {};", array, row_of(schedule, array));
  }

  void open_outputs(const ir::Schedule& schedule, const ir::Body& body, bool together) {
    for (const int array : body.writes) {
      text_.line("const OutputRow out_{} = {};", array, row_of(schedule, array));
      if (!schedule.arrays[array].has_zeros) continue;
      text_.line("for (int i = {}; i < {}_size; i += {}) out_{}[i] = 0;", together ? "worker.thread" : "0",
                 arrays_[array], together ? "worker.threads" : "1", array);
    }
  }

  void write_body(const ir::Schedule& schedule, PhaseWriter& phases, bool together) {
    const auto open = [&](const ir::Body& body) {
      open_outputs(schedule, body, together);
      open_inputs(schedule, body);
    };
    open(schedule.top);
    if (has_tape(schedule.scratch)) text_.line("real* const scratch_tables = tape;");
    const ArrayAccess access{.sample_row = [&](int array) { return arrays_[array]; },
                             .before = [](const ir::Repeat&) {},
                             .begin_turn = [&](const ir::Repeat& repeat) { open(repeat.body); },
                             .end_turn = [](const ir::Repeat&) {}};
    StatementWriter(text_, "constant", schedule, phases, together ? 1 : 0, access).write();
    text_.line("}}");
    text_.line("");
  }

  Text& text_;
  const InlineFunction& function_;
  std::string name_;
  std::vector<std::string> arrays_;
};

}  // namespace

std::string generate_header(const std::vector<InlineFunction>& functions) {
  Text text;
  text.line("// Device functions for one robot, generated by dynjit. It includes nothing.");
  text.line("// Define DYNJIT_NAMESPACE before including it to choose its namespace, as two robots need.");
  text.line("#ifndef DYNJIT_NAMESPACE");
  text.line("#define DYNJIT_NAMESPACE robot");
  text.line("#endif");
  text.line("#define DYNJIT_REAL {}", functions.front().signature.dtype == Dtype::f32 ? "float" : "double");
  text.line("#define DYNJIT_SAMPLES 1");
  text.line("");
  text.line("namespace DYNJIT_NAMESPACE {{");
  text.line("");
  for (const std::string_view file : {"prelude.cuh", "inline_placement.cuh", "tables.cuh"})
    text.paste(embedded_source(file));
  for (const InlineFunction& function : functions) FunctionWriter(text, function).write();
  text.line("}}  // namespace DYNJIT_NAMESPACE");
  text.line("");
  for (const std::string_view macro :
       {"DYNJIT_NAMESPACE", "DYNJIT_REAL", "DYNJIT_SAMPLES", "DJ_FMA32", "DJ_FMA64", "DJ_SLOT", "DJ_SLOT_AT",
        "DJ_AGAIN", "DJ_INPUT", "DJ_OUTPUT", "DJ_ASSUME_GLOBAL", "DJ_TABLE", "DJ_SHORT_TABLE"}) {
    text.line("#undef {}", macro);
  }
  return text.take();
}

}  // namespace dynjit::cuda
