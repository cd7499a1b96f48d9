// A matrix product is unrolled, so that its zeros fold, unless one factor is better read from memory by a loop.
#include <algorithm>

#include "function/state.hpp"
#include "function/tracing.hpp"
#include "support/fail.hpp"

namespace dynjit {
namespace {

using ir::Value;

/// A shared matrix is in memory already. Any other must be put there, which only a larger product repays.
constexpr std::int64_t kFewestSharedEntries = 64;
constexpr std::int64_t kFewestConstantEntries = 1024;
constexpr std::int64_t kFewestProductsToPack = 8192;
constexpr int kFewestUsesToPack = 8;

struct Factor {
  std::vector<Value> values;
  int rows, columns;

  std::span<const Value> row(int i) const { return std::span(values).subspan(std::size_t{1} * i * columns, columns); }
  Factor transposed() const {
    Factor flipped{values, columns, rows};
    for (std::size_t at = 0; at < values.size(); ++at) flipped.values[at % columns * rows + at / columns] = values[at];
    return flipped;
  }
};

struct StoredFactor {
  ir::Address address;
  ir::Grid grid;
};

/// Finds the matrix if it is an evenly spaced part of one read of a table that the whole batch shares.
std::optional<StoredFactor> in_shared_table(Tracing& tracing, const Factor& matrix) {
  ir::Graph& graph = tracing.graph();
  if (std::ssize(matrix.values) < kFewestSharedEntries) return std::nullopt;
  const ir::Node corner = graph.nodes[matrix.values[0].node()];
  if (corner.op != ir::Op::outcome) return std::nullopt;
  const ir::Action& read = graph.actions[corner.number(0)];
  if (read.kind != ir::Action::Kind::read) return std::nullopt;
  if (graph.tables[read.table].kind != ir::Table::Kind::constant &&
      std::ranges::count(tracing.shared_tables, read.table) == 0)
    return std::nullopt;

  const auto offset = [&](int i, int j) { return static_cast<int>(matrix.row(i)[j].node() - matrix.values[0].node()); };
  const ir::Grid grid{matrix.rows, matrix.columns, matrix.rows > 1 ? offset(1, 0) : 0,
                      matrix.columns > 1 ? offset(0, 1) : 0};
  if (grid.row_step < 0 || grid.column_step < 0 || !grid.is_apart() || corner.number(1) + grid.span() > read.outcomes)
    return std::nullopt;
  for (int i = 0; i < grid.rows; ++i) {
    for (int j = 0; j < grid.columns; ++j) {
      if (matrix.row(i)[j].negated() || offset(i, j) != i * grid.row_step + j * grid.column_step) return std::nullopt;
    }
  }
  ir::Address address = read.address();
  address.column = graph.add(address.column, graph.constant(corner.number(1)));
  return StoredFactor{address, grid};
}

std::optional<StoredFactor> packed_if_worth_it(ir::Graph& graph, const Factor& matrix, int uses) {
  const std::int64_t entries = std::ssize(matrix.values);
  const bool is_constant = std::ranges::all_of(matrix.values, [&](Value value) { return graph.is_constant(value); });
  const bool is_large = (is_constant && entries >= kFewestConstantEntries) ||
                        (uses >= kFewestUsesToPack && entries * uses >= kFewestProductsToPack);
  if (!is_large || 2 * std::ranges::count(matrix.values, ir::kZero) > entries) return std::nullopt;
  return StoredFactor{{graph.table_of(matrix.values)}, {matrix.rows, matrix.columns, matrix.columns}};
}

/// Row k of the result is the matrix times row k of `vectors`.
Factor by_loops(ir::Graph& graph, const StoredFactor& matrix, const Factor& vectors) {
  Factor results{{}, vectors.rows, matrix.grid.rows};
  for (int k = 0; k < vectors.rows; ++k)
    std::ranges::copy(graph.product(matrix.address, matrix.grid, vectors.row(k)), std::back_inserter(results.values));
  return results;
}

/// The sums advance side by side, a few rows at a time, so that a processor need not wait for each in turn.
Factor unrolled(ir::Graph& graph, const Factor& a, const Factor& b_transposed) {
  constexpr std::size_t kSumsAtOnce = 8;
  Factor product{std::vector<Value>(std::size_t{1} * a.rows * b_transposed.rows), a.rows, b_transposed.rows};
  for (std::size_t first = 0; first < product.values.size(); first += kSumsAtOnce) {
    for (int k = 0; k < a.columns; ++k) {
      for (std::size_t at = first; at < std::min(first + kSumsAtOnce, product.values.size()); ++at) {
        const int i = static_cast<int>(at / product.columns), j = static_cast<int>(at % product.columns);
        product.values[at] = graph.add(product.values[at], graph.mul(a.row(i)[k], b_transposed.row(j)[k]));
      }
    }
  }
  return product;
}

Factor traced_product(Tracing& tracing, const Factor& a, const Factor& b) {
  ir::Graph& graph = tracing.graph();
  const Factor b_transposed = b.transposed();
  // Of two shared factors, the larger is the matrix.
  const std::optional<StoredFactor> shared_a = in_shared_table(tracing, a),
                                    shared_b = in_shared_table(tracing, b_transposed);
  if (shared_a && (!shared_b || a.rows >= b.columns)) return by_loops(graph, *shared_a, b_transposed).transposed();
  if (shared_b) return by_loops(graph, *shared_b, a);
  if (const auto packed = packed_if_worth_it(graph, a, b.columns))
    return by_loops(graph, *packed, b_transposed).transposed();
  if (const auto packed = packed_if_worth_it(graph, b_transposed, a.rows)) return by_loops(graph, *packed, a);
  return unrolled(graph, a, b_transposed);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  const std::vector<Scalar>&x = a.values(), &y = b.values();
  const auto is_matrix = [](const Tensor& tensor) { return tensor.shape().size() == 1 || tensor.shape().size() == 2; };
  if (!is_matrix(a) || !is_matrix(b) || a.shape().back() != b.shape().front()) {
    fail(Code::shape_mismatch,
         "the shapes {} and {} cannot be multiplied; give matrices or vectors whose inner sizes agree",
         shape_text(a.shape()), shape_text(b.shape()));
  }
  Shape shape(a.shape().begin(), a.shape().end() - 1);
  shape.insert(shape.end(), b.shape().begin() + 1, b.shape().end());
  const int inner = static_cast<int>(b.shape().front());
  const int rows = a.shape().size() == 2 ? static_cast<int>(a.shape()[0]) : 1;
  const int columns = b.shape().size() == 2 ? static_cast<int>(b.shape()[1]) : 1;
  if (std::ranges::any_of(x, &Scalar::is_traced) || std::ranges::any_of(y, &Scalar::is_traced)) {
    Tracing& tracing = Tracing::of_traced_value();
    const Factor product =
        traced_product(tracing, {tracing.values_of(x), rows, inner}, {tracing.values_of(y), inner, columns});
    return tracing.tensor_of(std::move(shape), {product.values});
  }
  std::vector<Scalar> product(values_in(shape));
  for (std::size_t at = 0; at < product.size(); ++at) {
    double total = 0;
    for (std::size_t k = 0; k < static_cast<std::size_t>(inner); ++k)
      total += x[at / columns * inner + k].number() * y[k * columns + at % columns].number();
    product[at] = total;
  }
  return {std::move(shape), std::move(product)};
}

}  // namespace dynjit
