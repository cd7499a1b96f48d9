#include "function/tracing.hpp"

#include "ir/trace/record.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

// Below its tag, a traced Scalar holds its trace's serial number, and then a Value or a table.
constexpr int kPayloadBits = 24;
constexpr int kSerialBits = 24;
constexpr std::uint32_t kIsTable = 1U << (kPayloadBits - 1);
static_assert(2 * ir::Graph::kMaxNodes <= kIsTable);

thread_local std::vector<std::shared_ptr<Tracing>> begun_traces;

[[noreturn]] void refuse_foreign_value() {
  fail(Code::invalid_argument,
       "this value escaped from the trace of another function, as through a list or a global; return it from that "
       "function, or pass it to this one as an argument");
}

[[noreturn]] void refuse_loop_value() {
  fail(Code::invalid_argument,
       "this value escaped from a traced loop or branch that has ended; return it from the body, as part of the state "
       "or of a scan's stacked results");
}

}  // namespace

std::int64_t values_in(std::span<const std::int64_t> shape) {
  std::int64_t values = 1;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(values, extent < 0 ? 1 : extent, &values))
      fail(Code::limit_exceeded, "the shape ({}) has too many values", joined(shape));
  }
  return values;
}

std::shared_ptr<Tracing> Tracing::begin(std::vector<std::string> size_names) {
  static std::atomic<std::uint32_t> serials = 0;
  auto tracing = std::make_shared<Tracing>();
  tracing->program.graph.options = ir::kKeepStructure;
  tracing->size_names = std::move(size_names);
  tracing->serial_ = ++serials % (1U << kSerialBits);
  running();
  return begun_traces.emplace_back(std::move(tracing));
}

std::shared_ptr<Tracing> Tracing::running() {
  while (!begun_traces.empty() && begun_traces.back()->has_ended) begun_traces.pop_back();
  return begun_traces.empty() ? nullptr : begun_traces.back();
}

Tracing& Tracing::of_traced_value() {
  Tracing* const tracing = running().get();
  if (tracing == nullptr) {
    fail(Code::invalid_argument,
         "this value escaped from a trace that has ended or runs in another thread; return it from the function");
  }
  return *tracing;
}

Scalar Tracing::handle(std::uint32_t payload) const {
  return std::bit_cast<double>((Scalar::kTracedTag << kSerialBits | serial_) << kPayloadBits | payload);
}

std::uint32_t Tracing::payload_of(Scalar traced) const {
  const auto payload = static_cast<std::uint32_t>(traced.bits() % (1U << kPayloadBits));
  if (handle(payload).bits() != traced.bits()) refuse_foreign_value();
  return payload;
}

ir::Value Tracing::value_of(Scalar scalar) {
  if (!scalar.is_traced()) return graph().constant(std::bit_cast<double>(scalar.bits()));
  const std::uint32_t payload = payload_of(scalar);
  const ir::Value value(payload / 2, payload % 2 != 0);
  if (value.node() >= graph().nodes.size()) refuse_foreign_value();
  if (!graph().is_open(graph().region_of(value))) refuse_loop_value();
  return value;
}

std::vector<ir::Value> Tracing::values_of(std::span<const Scalar> scalars) {
  std::vector<ir::Value> values(scalars.size());
  for (std::size_t i = 0; i < scalars.size(); ++i) values[i] = value_of(scalars[i]);
  return values;
}

ir::Operand Tracing::operand_of(const Tensor& tensor) {
  if (!tensor.has_named_size()) return {values_of(tensor.values())};
  const std::uint32_t table = payload_of(TensorAccess::scalars(tensor)[0]) ^ kIsTable;
  if (table >= graph().tables.size()) refuse_foreign_value();
  if (!graph().is_open(graph().tables[table].home)) refuse_loop_value();
  return {.table = static_cast<ir::TableId>(table)};
}

Scalar Tracing::scalar_of(ir::Value value) const {
  return program.graph.is_constant(value) ? program.graph.number(value) : handle(value.bits());
}

Tensor Tracing::tensor_of(Shape shape, const ir::Operand& operand) {
  if (!shape.empty() && shape[0] < 0)
    return TensorAccess::with_handle(std::move(shape), handle(kIsTable | operand.table));
  const std::vector<ir::Value> values = graph().suited_to({}, operand).values;
  std::vector<Scalar> scalars(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) scalars[i] = scalar_of(values[i]);
  return {std::move(shape), std::move(scalars)};
}

}  // namespace dynjit
