// Integer arithmetic by other integer arithmetic. All of it is exact.
#include <algorithm>

#include "targets/rewrites/common.h"

namespace circlet::targets {
namespace {

using enum Op;

Value by_the_other_extremum(const Node& node) {
  return reversed_order(
      binary(node.op == MAXIMUM ? MINIMUM : MAXIMUM, reversed_order(node.input(0)), reversed_order(node.input(1))));
}

Value extremum_by_comparing(const Node& node) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  return select(node.op == MAXIMUM ? greater(a, b) : less(a, b), a, b);
}

// DIV rounds towards 0 and FLOOR_DIV down, so they differ by 1 where the quotient is negative and not whole.
Value by_the_other_division(const Node& node) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (node.activation() != Activation::NONE) return {};
  const Value quotient = binary(node.op == DIV ? FLOOR_DIV : DIV, a, b);
  const Value differs = logical_and(not_equal(quotient * b, a), not_equal(less(a, 0), less(b, 0)));
  return binary(node.op == DIV ? ADD : SUB, quotient, cast(differs, a.dtype()));
}

Value remainder_by_division(const Node& node) {
  return node.input(0) - floor_div(node.input(0), node.input(1)) * node.input(1);
}

// No runtime divides int64. Each step takes off the multiple of the divisor that floats estimate, which settles at
// least 21 more bits of the quotient.
Value long_division(const Node& node) {
  constexpr int kSteps = 4;
  constexpr double kLargestEstimate = 9e18;
  const Value divisor = node.input(1);
  Value rest = node.input(0) - floor_mod(node.input(0), divisor);
  Value quotient;
  for (int step = 0; step < kSteps; ++step) {
    const Value ratio = round(cast(rest, DType::FLOAT32) / cast(divisor, DType::FLOAT32));
    const Value estimate = cast(step == 0 ? clip(ratio, -kLargestEstimate, kLargestEstimate) : ratio, DType::INT64);
    quotient = quotient ? quotient + estimate : estimate;
    rest = rest - estimate * divisor;
  }
  return quotient;
}

// Each half of an int32 is exact as a float, so the two are moved or chosen apart, and joined again.
Rewrite moved_in_halves(const Node& node) {
  constexpr int64_t kHalfRange = 1 << 16;
  const bool chooses = node.op == SELECT || node.op == SELECT_V2;
  if (kind_of(node) != kInt32 || !(only_moves(node.op) || chooses) || node.activation() != Activation::NONE)
    return no_match;
  std::vector<Value> highs = node.inputs();
  std::vector<Value> lows = node.inputs();
  for (size_t i = 0; i < highs.size(); ++i) {
    if (!is_data_input(node.op, i)) continue;
    const Value high = node.input(i) / kHalfRange;
    highs[i] = cast(high, DType::FLOAT32);
    lows[i] = cast(node.input(i) - high * kHalfRange, DType::FLOAT32);
  }
  std::vector<Value> results = make_all(node, highs);
  const std::vector<Value> low_results = make_all(node, lows);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = cast(results[i], DType::INT32) * kHalfRange + cast(low_results[i], DType::INT32);
  return results;
}

}  // namespace

TargetRewrites integer_rewrites() {
  return {
      {.name = "other_extremum",
       .description = "MAXIMUM and MINIMUM of integers become each other, or a comparison",
       .roots = {MAXIMUM, MINIMUM},
       .build = on<kIndices, by_the_other_extremum>},
      {.name = "other_extremum", .roots = {MAXIMUM, MINIMUM}, .build = on<kIndices, extremum_by_comparing>},
      {.name = "long_division",
       .description = "Divides int64 exactly, by estimates in floats",
       .roots = {FLOOR_DIV},
       .build = on<kInt64, long_division>,
       .occasion = Occasion::IfNeeded},
      {.name = "other_division",
       .description = "DIV, FLOOR_DIV and FLOOR_MOD of integers become each other",
       .roots = {DIV, FLOOR_DIV},
       .build = on<kIndices, by_the_other_division>},
      {.name = "other_division", .roots = {FLOOR_MOD}, .build = on<kIndices, remainder_by_division>},
      {.name = "move_in_halves",
       .description = "Moves int32 elements as two floats each",
       .build = moved_in_halves,
       .occasion = Occasion::IfNeeded},
  };
}

}  // namespace circlet::targets
