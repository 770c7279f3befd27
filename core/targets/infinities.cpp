// ADD's kernels give the largest finite number for an infinite sum. Before a softmax that changes nothing, but scores
// that are masked with minus infinity and then given as an output must keep it.
#include <algorithm>
#include <cmath>
#include <limits>

#include "builder/math.h"
#include "targets/steps.h"

namespace circlet::targets {
namespace {

bool is_infinite_constant(Value x) {
  constexpr uint64_t kLargestMask = 16 << 20;
  const Constant* data = x.constant();
  if (!data || data->byte_size() > kLargestMask || !data->is_available()) return false;
  return std::ranges::any_of(data->to_vector<float>(), [](float number) { return std::isinf(number); });
}

// `x` with the infinities that the constants in its sum give it. Empty if they give it none.
Value with_infinities(Value x, int depth) {
  if (is_infinite_constant(x)) return x;
  if (const Node* choice = x.producer_if(Op::SELECT_V2)) {
    return is_infinite_constant(choice->input(1)) || is_infinite_constant(choice->input(2)) ? x : Value();
  }
  const Node* sum = x.producer_if(Op::ADD);
  if (!sum || depth == 0 || sum->activation() != Activation::NONE) return {};
  Value result = x;
  for (const Value operand : sum->inputs()) {
    const Value term = with_infinities(operand, depth - 1);
    if (term) result = select(equal(abs(term), std::numeric_limits<float>::infinity()), term, result);
  }
  return result == x ? Value() : result;
}

}  // namespace

void keep_infinite_outputs(Graph& graph) {
  constexpr int kLongestSum = 4;
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const auto [name, value] = graph.outputs()[i];
    if (value.dtype() != DType::FLOAT32 || !value.producer_if(Op::ADD)) continue;
    graph.build_at(value.producer()->origin, UINT32_MAX);
    if (const Value kept = with_infinities(value, kLongestSum)) graph.set_output(i, {name, kept});
  }
}

}  // namespace circlet::targets
