#include "verify/first_difference.h"

#include "verify/judge.h"

namespace circlet {
namespace {

// A tensor of the source, and the candidate's that holds it, perhaps transposed.
struct TensorPair {
  Value source, candidate;
};

// In the order in which the source computes them.
std::vector<TensorPair> paired_tensors(const Trial& reference, const Trial& candidate) {
  std::map<Value, Value> holders;
  for (const Node* node : candidate.model->main().schedule()) {
    for (const Value result : node->outputs()) {
      if (const Value source = reference.computed(result.origin().name)) holders.try_emplace(source, result);
    }
  }
  std::vector<TensorPair> pairs;
  for (const Node* node : reference.model->main().schedule()) {
    for (const Value result : node->outputs()) {
      if (const auto holder = holders.find(result); holder != holders.end()) pairs.push_back({result, holder->second});
    }
  }
  return pairs;
}

// As many of the first pairs as one run can keep in memory.
std::span<const TensorPair> first_batch(std::span<const TensorPair> pairs) {
  constexpr uint64_t kKeptBytes = 128 << 20;
  constexpr uint64_t kAssumedBytes = kKeptBytes / 64;
  size_t count = 0;
  for (uint64_t bytes = 0; count < pairs.size() && bytes < kKeptBytes; ++count) {
    const Type& type = pairs[count].source.type();
    bytes += type.is_fixed() ? packed_bytes(type.dtype, element_count(to_dims(*type.shape))) : kAssumedBytes;
  }
  return pairs.first(count);
}

// Absent if the two cannot be compared.
std::optional<Judgement> judge_pair(const TensorPair& pair, const Array& expected, const Array& actual,
                                    double tolerance) {
  const Type& type = pair.candidate.type();
  const Permutation& order = pair.candidate.origin().axis_order;
  const bool is_transposed = !order.empty() && std::ssize(order) == actual.rank();
  const bool only_one_has_a_scale =
      type.dtype == pair.source.dtype() && type.is_quantized() != pair.source.type().is_quantized();
  if ((is_transposed && type.is_per_axis()) || only_one_has_a_scale) return std::nullopt;
  const Array restored = is_transposed ? Constant(actual).transposed(inverse(order)).load() : actual;
  return judge(expected, pair.source.type(), restored, type, tolerance);
}

// The source nodes between a tensor and those before it that agree: one, unless the conversion has fused them.
std::vector<std::string> suspects(Value first_wrong, const std::set<Value>& agreeing) {
  NodeOrigin between;
  std::set<const Node*> seen;
  for (std::vector<Value> pending{first_wrong}; !pending.empty();) {
    const Value x = pending.back();
    pending.pop_back();
    if (!x || !x.producer() || agreeing.contains(x) || !seen.insert(x.producer()).second) continue;
    between.add(x.producer()->origin.all);
    pending.append_range(x.producer()->inputs());
  }
  std::vector<std::string> names;
  for (const uint32_t index : between.all) names.push_back(first_wrong.graph().model().source_nodes.at(index).name);
  return names;
}

}  // namespace

std::optional<FirstDifference> first_difference(const Trial& reference, const Trial& candidate, double tolerance,
                                                const Progress& progress) {
  // An inner tensor is held to a tighter bound than the outputs, since later layers can amplify its error.
  constexpr double kInnerShare = 0.1;
  const std::vector<TensorPair> pairs = paired_tensors(reference, candidate);
  std::set<Value> agreeing;
  for (std::span<const TensorPair> rest = pairs; !rest.empty();) {
    const std::span<const TensorPair> batch = first_batch(rest);
    rest = rest.subspan(batch.size());
    std::vector<Value> sources;
    std::vector<Value> holders;
    for (const TensorPair& pair : batch) {
      sources.push_back(pair.source);
      holders.push_back(pair.candidate);
    }
    const std::map<Value, Array> expected = reference.run(sources, progress).kept;
    const std::map<Value, Array> actual = candidate.run(holders, progress).kept;
    for (const TensorPair& pair : batch) {
      const auto judgement =
          judge_pair(pair, expected.at(pair.source), actual.at(pair.candidate), tolerance * kInnerShare);
      if (!judgement) continue;
      if (judgement->agrees) {
        agreeing.insert(pair.source);
        continue;
      }
      FirstDifference difference{.name = pair.candidate.origin().name,
                                 .error = judgement->finite_error(),
                                 .nodes = suspects(pair.source, agreeing)};
      if (!difference.nodes.empty()) difference.node = difference.nodes.back();
      return difference;
    }
  }
  return std::nullopt;
}

}  // namespace circlet
