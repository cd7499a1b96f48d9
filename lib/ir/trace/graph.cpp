#include "ir/trace/graph.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "support/fail.hpp"
#include "support/interrupt.hpp"

namespace dynjit::ir {
namespace {

[[noreturn]] void refuse_program_size() {
  fail(Code::limit_exceeded,
       "the kernel passes the limit on program size ({} traced values, or {} table entries); compute less in one "
       "kernel, or keep repeated work in a loop",
       Graph::kMaxNodes, Graph::kMaxTableEntries);
}

std::uint32_t hash_of(const Node& node) {
  std::uint64_t hash = static_cast<std::uint64_t>(node.op) << 16 | node.region;
  for (const Value argument : node.arguments) hash = (std::rotl(hash, 23) ^ argument.bits()) * 0x9E3779B97F4A7C15U;
  return hash >> 32;
}

}  // namespace

Graph::Graph() : regions(1), buckets_(std::size_t{1} << 12) {
  constant(0);
  constant(1);
}

Value Graph::constant(double number) {
  // Mirrored strands differ in the signs of their constants. On an edge, those signs would spread through their code.
  const bool keeps_sign = options.strands && number != 0 && number != -1;
  const double held = keeps_sign ? number : std::abs(number);
  auto [entry, is_new] = constants_.try_emplace(std::bit_cast<std::uint64_t>(held));
  if (is_new) {
    entry->second = leaf(Op::constant, kTop, pool_.size());
    pool_.push_back(held);
  }
  return entry->second.negated_if(number < 0 && !keeps_sign);
}

double Graph::number(Value constant) const {
  const double held = pool_[nodes[constant.node()].number(0)];
  return constant.negated() ? -held : held;
}

Value Graph::input(int array, int element, RegionId region) {
  return intern({Op::input, 0, region, {Value(array), Value(element), kZero}});
}

Value Graph::storable(Value value, RegionId region) {
  const Node& node = nodes[value.node()];
  const bool has_writer = arity(node.op) > 0 || (node.op == Op::result && !value.negated());
  if (region == kTop) region = node.region;
  return has_writer && node.region == region ? value : intern({Op::copy, strand, region, {value, kZero, kZero}});
}

void Graph::enter(Strand next) {
  if (!options.strands || next == strand) return;
  strand = next;
  strand_changes.push_back(nodes.size());
}

RegionId Graph::open(Region region) {
  if (is_parallel(open_)) fail(Code::internal, "a parallel loop cannot hold another loop");
  if (regions.size() > std::numeric_limits<RegionId>::max()) refuse_program_size();
  region.parent = open_;
  region.depth = regions[open_].depth + 1;
  region.begin = nodes.size();
  if (region.depth > kMaxDepth)
    fail(Code::limit_exceeded, "loops and branches lie more than {} deep inside each other; flatten some", kMaxDepth);
  regions.push_back(std::move(region));
  return open_ = regions.size() - 1;
}

RegionId Graph::open_parallel(int rows) { return open({.kind = Region::Kind::parallel, .rows = rows}); }

RegionId Graph::open_scan(Count turns, bool backward, bool guarded) {
  open({.kind = Region::Kind::scan, .turns = turns, .backward = backward, .guarded = guarded});
  regions[open_].turn = leaf(Op::turn, open_, 0).node();
  if (guarded) guarded_ = open_;
  return open_;
}

void Graph::close() {
  const RegionId closed = std::exchange(open_, regions[open_].parent);
  regions[closed].end = nodes.size();
  for (guarded_ = open_; guarded_ != kTop && !regions[guarded_].guarded;) guarded_ = regions[guarded_].parent;
  if (!is_parallel(closed)) act({.kind = Action::Kind::scan, .body = closed}, open_);
}

Value Graph::operand(std::vector<Value> rows, int record) {
  if (std::all_of(rows.begin(), rows.end(), [&](Value row) { return row == rows[0]; })) return rows[0];
  if ((table_entries_ += rows.size()) > kMaxTableEntries) refuse_program_size();
  for (Value& row : rows) {
    if (region_of(row) == open_) fail(Code::internal, "an iteration can read only values made outside its loop");
    row = storable(row);
  }
  std::vector<Region::Column>& columns = regions[open_].columns;
  const Value value = leaf(Op::operand, open_, columns.size());
  columns.push_back({value.node(), record, std::move(rows)});
  return value;
}

void Graph::yield(RegionId loop, std::vector<Value> values) {
  Region& region = regions[loop];
  region.yields = std::move(values);
  for (int row = 0; row < region.rows; ++row) {
    for (std::size_t column = 0; column < region.yields.size(); ++column)
      leaf(Op::result, region.parent, loop, row, column);
  }
}

Value Graph::carry(Value initial) {
  std::vector<Region::Carry>& carries = regions[open_].carries;
  const Value value = leaf(Op::carry, open_, carries.size());
  carries.push_back({value.node(), initial, value});
  return value;
}

void Graph::set_next(Value carry, Value next) {
  regions[region_of(carry)].carries[nodes[carry.node()].number(0)].next = next;
}

Value Graph::last(Value carry) {
  const RegionId scan = region_of(carry);
  return leaf(Op::last, regions[scan].parent, scan, nodes[carry.node()].number(0));
}

Value Graph::leaf(Op op, RegionId region, std::uint32_t first, std::uint32_t second, std::uint32_t third) {
  return append({op, strand, region, {Value(first), Value(second), Value(third)}});
}

RegionId Graph::region_for(std::span<const Value> values, RegionId at_least) const {
  RegionId innermost = regions[at_least].depth > regions[guarded_].depth ? at_least : guarded_;
  for (const Value value : values) {
    if (regions[region_of(value)].depth > regions[innermost].depth) innermost = region_of(value);
  }
  return innermost;
}

Value Graph::arithmetic(Op op, Value a, Value b, Value c) {
  const std::array operands = {a, b, c};
  return intern({op, strand, region_for(operands), operands});
}

std::vector<Value> Graph::act(Action action, RegionId region) {
  if (is_parallel(region)) fail(Code::internal, "a parallel loop can hold only arithmetic");
  if ((table_entries_ += action.operands.size()) > kMaxTableEntries) refuse_program_size();
  action.node = leaf(Op::action, region, actions.size()).node();
  std::vector<Value> outcomes(action.outcomes);
  for (int i = 0; i < action.outcomes; ++i) outcomes[i] = leaf(Op::outcome, region, actions.size(), i);
  actions.push_back(std::move(action));
  return outcomes;
}

void Graph::grow_buckets() {
  for (const Bucket bucket : std::exchange(buckets_, std::vector<Bucket>(2 * buckets_.size()))) {
    if (bucket.id == 0) continue;
    std::size_t at = bucket.hash & (buckets_.size() - 1);
    while (buckets_[at].id != 0) at = (at + 1) & (buckets_.size() - 1);
    buckets_[at] = bucket;
  }
}

Value Graph::intern(const Node& node) {
  const auto serves = [&](NodeId id) {
    const Node& held = nodes[id];
    // Mirrored limbs have a little work in common, and sharing it would make one wait for the other.
    // A copy is no work, and one made for the trunk would set its limb apart from the others.
    const bool may_share = held.strand == node.strand || held.strand == 0 || (node.strand == 0 && node.op != Op::copy);
    return may_share && held.op == node.op && held.region == node.region && held.arguments == node.arguments;
  };
  NodeId latest = 0;
  for (const Value operand : node.operands()) latest = std::max(latest, operand.node());
  if (first_users_[latest] == 0) {
    const Value value = append(node);
    first_users_[latest] = value.node();
    return value;
  }
  if (serves(first_users_[latest])) return Value(first_users_[latest]);

  if (4 * interned_ >= 3 * buckets_.size()) grow_buckets();
  const std::uint32_t hash = hash_of(node);
  std::size_t at = hash & (buckets_.size() - 1);
  for (; buckets_[at].id != 0; at = (at + 1) & (buckets_.size() - 1)) {
    if (buckets_[at].hash == hash && serves(buckets_[at].id)) return Value(buckets_[at].id);
  }
  ++interned_;
  buckets_[at] = {append(node).node(), hash};
  return Value(buckets_[at].id);
}

Value Graph::append(const Node& node) {
  if (nodes.size() >= kMaxNodes) refuse_program_size();
  constexpr std::size_t kNodesBetweenLooks = 4096;
  if (nodes.size() % kNodesBetweenLooks == 0) throw_if_interrupted();
  nodes.push_back(node);
  first_users_.push_back(0);
  return Value(nodes.size() - 1);
}

}  // namespace dynjit::ir
