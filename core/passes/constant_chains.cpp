#include "passes/constant_chains.h"

#include <algorithm>
#include <ranges>

#include "ops/ops.h"
#include "passes/match.h"
#include "support/limits.h"

namespace circlet::passes {
namespace {

// Compressed weights are to stay compressed.
bool can_start_chain(Value x) {
  constexpr uint64_t kLargestStart = 64 << 10;
  const Constant* data = x.constant();
  if (!data || !data->is_available() || x.type().quantization) return false;
  const bool is_compressed = data->count() > 1 && x.dtype() != DType::BOOL && bit_width(x.dtype()) < 32;
  return data->byte_size() <= kLargestStart && !is_compressed;
}

bool can_join_chain(const Node& node) {
  const auto is_settled = [](Value y) { return y.type().is_fixed() && !y.type().quantization; };
  return std::ranges::all_of(node.outputs(), is_settled) && is_pure(node) && node.subgraphs.empty();
}

uint64_t result_bytes(const Node& node) {
  uint64_t bytes = 0;
  for (const Value y : node.outputs()) bytes += packed_bytes(y.dtype(), element_count(to_dims(y.shape())));
  return bytes;
}

class ChainEvaluator {
 public:
  // A constant with the same elements, or the empty value.
  Value constant_for(Value value, int depth = 0) {
    constexpr int kDeepest = 128;
    if (can_start_chain(value)) return value;
    if (const auto known = constants_.find(value); known != constants_.end()) return known->second;
    const Node* node = value.producer();
    if (!node || depth == kDeepest || !can_join_chain(*node)) return {};
    std::vector<Value> operands;
    for (const Value x : node->inputs()) {
      operands.push_back(x ? constant_for(x, depth + 1) : x);
      if (x && !operands.back()) return {};
    }
    if (computed_bytes_ + result_bytes(*node) > limits::kFoldedBytes) return {};
    computed_bytes_ += result_bytes(*node);
    std::vector<Type> types;
    for (const Value y : node->outputs()) types.push_back(y.type());
    const std::optional<std::vector<Constant>> results = fold(*node, operands, types);
    if (!results) return {};
    for (size_t i = 0; i < types.size(); ++i)
      constants_[node->output(i)] = value.graph().add_constant((*results)[i].load());
    return constants_[value];
  }

  // The graph keeps its tensors, so it must be told to let go of the bytes.
  ChainEvaluator() = default;
  ChainEvaluator(const ChainEvaluator&) = delete;
  ChainEvaluator& operator=(const ChainEvaluator&) = delete;
  ~ChainEvaluator() {
    for (const auto& [value, constant] : constants_) constant.tensor().data.reset();
  }

 private:
  std::map<Value, Value> constants_;
  uint64_t computed_bytes_ = 0;
};

// Running it costs no more than reading its result would, though a delegate may lack it.
bool only_repeats(const Node& node) {
  return node.op == Op::FILL || node.op == Op::BROADCAST_TO || node.op == Op::TILE;
}

}  // namespace

std::optional<Array> evaluated(Value value) {
  ChainEvaluator evaluator;
  const Value constant = evaluator.constant_for(value);
  return constant ? std::optional(constant.constant()->load()) : std::nullopt;
}

void fold_constant_chains(Rewriter& rewriter) {
  constexpr uint64_t kFreeBytes = 16 << 10;
  constexpr uint64_t kWeightsPerAddedByte = 20;
  constexpr uint64_t kShareOfARepeat = 32;
  std::vector<Node*> in_order;
  std::set<const Node*> chained;
  for (Node* node : rewriter.graph().schedule()) {
    const auto is_chained = [&](Value x) { return !x || chained.contains(x.producer()) || can_start_chain(x); };
    if (!std::ranges::all_of(node->inputs(), is_chained) || !can_join_chain(*node)) continue;
    chained.insert(node);
    in_order.push_back(node);
  }
  if (in_order.empty()) return;
  uint64_t room = 0;
  for (const Tensor& tensor : rewriter.graph().all_tensors()) {
    if (tensor.data && !tensor.uses.empty()) room += tensor.data->byte_size() / kWeightsPerAddedByte;
  }

  // From the ends backwards. What is left of a chain when its end is folded goes with it.
  ChainEvaluator evaluator;
  const auto as_constants = [&](const Node& node) -> Rewrite {
    std::vector<Value> values;
    for (const Value y : node.outputs()) {
      const Value constant = evaluator.constant_for(y);
      if (!constant) return no_match;
      values.push_back(node.graph().add_constant(*constant.constant()));
    }
    return values;
  };
  for (Node* node : std::views::reverse(in_order)) {
    const uint64_t bytes = result_bytes(*node);
    const uint64_t cost = bytes > kFreeBytes ? bytes : 0;
    if (node->is_erased() || cost > (only_repeats(*node) ? room / kShareOfARepeat : room)) continue;
    if (rewriter.apply(*node, kChainRule, as_constants)) room -= cost;
  }
}

}  // namespace circlet::passes
