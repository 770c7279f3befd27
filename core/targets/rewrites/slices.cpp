// Reshaping, cutting and joining, each by the others.
#include <algorithm>

#include "ops/cuts.h"
#include "targets/rewrites/common.h"

namespace circlet::targets {
namespace {

using enum Op;

using ops::Cut;
using ops::Span;

Rewrite as_reshape(const Node& node) {
  const Value x = node.input(0);
  const Value y = node.output();
  if (!y.has_rank() || !can_reshape_to(node.graph(), y.shape())) return no_match;
  const bool is_plain =
      node.op == RESHAPE && node.input(1) && node.input(1).constant() && node.input(1).dtype() == DType::INT32;
  return is_plain ? Value() : reshape(x, y.shape());
}

Rewrite pack_as_concatenation(const Node& node) {
  const int64_t axis = normalized_axis(node.option("axis"), node.output().rank());
  std::vector<Value> parts;
  for (const Value x : node.inputs()) parts.push_back(unsqueeze(x, {axis}));
  return concat(parts, axis);
}

// No runtime takes fewer parts at once than XNNPACK.
Rewrite concatenation_in_steps(const Node& node) {
  constexpr size_t kMostParts = 5;
  std::vector<Value> parts = node.inputs();
  std::erase_if(parts, is_empty);
  if (node.activation() != Activation::NONE || kChangesScale.holds(node)) return no_match;
  if (parts == node.inputs() && parts.size() > 1 && parts.size() <= kMostParts) return no_match;
  while (parts.size() > 1) {
    std::vector<Value> joined_parts;
    for (size_t first = 0; first < parts.size(); first += kMostParts) {
      const auto some = std::span(parts).subspan(first, std::min(kMostParts, parts.size() - first));
      joined_parts.push_back(concat({some.begin(), some.end()}, node.option("axis")));
    }
    parts = joined_parts;
  }
  return parts.empty() ? Value() : parts[0];
}

// One result for each of the node's cuts, from `take`, which keeps every axis.
Rewrite for_each_cut(const Node& node, Value (*take)(Value, const std::vector<Span>&)) {
  // A SLICE of everything may be there to force a copy.
  if (node.op == SLICE && passes::same_shape(node.input(0), node.output())) return no_match;
  std::vector<Value> results;
  for (const Cut& cut : ops::cuts_of(node)) {
    for (const Span& span : cut.spans) require(follows_from_inputs(node.graph(), {span.begin, span.count}));
    results.push_back(reshape(take(node.input(node.op == SPLIT ? 1 : 0), cut.spans), cut.shape));
  }
  return results;
}

bool has_unit_step(const Span& span) { return span.step == 1 || span.count == 1; }

// The box of the spans with unit steps. Other axes stay whole.
std::pair<Shape, Shape> box_of(Value x, const std::vector<Span>& spans) {
  Shape begin(x.rank());
  Shape sizes = x.shape();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!has_unit_step(spans[axis])) continue;
    begin[axis] = spans[axis].begin;
    sizes[axis] = spans[axis].count;
  }
  return {begin, sizes};
}

Value by_slice(Value x, const std::vector<Span>& spans) {
  require(std::ranges::all_of(spans, has_unit_step));
  const auto [begin, sizes] = box_of(x, spans);
  return slice(x, begin, sizes);
}

Value by_strided_slice(Value x, const std::vector<Span>& spans) {
  Shape begins;
  Shape ends;
  Shape counts;
  Dims steps;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Span& span = spans[axis];
    require(span.count != 0);
    steps.push_back(span.count == 1 ? 1 : span.step);
    begins.push_back(span.begin);
    counts.push_back(span.count);
    // Counted from the end, the place before the first element can be named too.
    ends.push_back(span.begin + (span.count - 1) * steps.back() + (steps.back() > 0 ? 1 : -1 - x.size(axis)));
  }
  Graph& graph = x.graph();
  return known_to_be(
      make(STRIDED_SLICE, {x, sizes_value(graph, begins), sizes_value(graph, ends), integers(graph, steps)}), counts);
}

// With the axis cut into rows of `step` elements, the elements wanted are one column.
Value column_of(Value view, const Span& span) {
  const int64_t size = view.size(kMiddle).value();
  const int64_t length = span.count.value() * span.step;
  const int64_t first = std::clamp<int64_t>(size - length, 0, span.begin.value());
  const Value whole_rows = pad(view, Shape(4), {0, 0, std::max<int64_t>(length - size, 0), 0});
  const Size& inner = view.size(3);
  const Value rows =
      reshape(slice_axis(whole_rows, kMiddle, first, length), {1, view.size(1), span.count, inner * span.step});
  return slice_axis(rows, 3, (span.begin - first) * inner, inner);
}

Value by_columns(Value x, const std::vector<Span>& spans) {
  require(!std::ranges::all_of(spans, has_unit_step));
  const auto [begin, sizes] = box_of(x, spans);
  x = slice(x, begin, sizes);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (has_unit_step(spans[axis])) continue;
    require(spans[axis].step > 0);
    x = along_middle(x, axis, [&](Value view) { return column_of(view, spans[axis]); });
  }
  return x;
}

Value by_gather(Value x, const std::vector<Span>& spans) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Span& span = spans[axis];
    if (span.count == x.size(axis) && has_unit_step(span)) continue;
    x = gather(x, evaluated(iota(x.graph(), span.count) * span.step + size_value(x.graph(), span.begin)), axis);
  }
  return x;
}

template <Value (*take)(Value, const std::vector<Span>&)>
Rewrite cut(const Node& node) {
  return for_each_cut(node, take);
}

Rewrite backwards_by_gather(const Node& node) {
  const auto runs_backwards = [](int64_t step) { return step < 0; };
  return std::ranges::any_of(known_integers(node.input(3)), runs_backwards) ? cut<by_gather>(node) : no_match;
}

// A window of fixed size at a place that depends on data.
Rewrite window_by_gather(const Node& node) {
  if (node.input(1).integers()) return no_match;
  Value x = node.input(0);
  const Dims sizes = fixed_dims(node.output());
  const Value begin = cast(node.input(1), DType::INT32);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.size(axis) != sizes[axis])
      x = gather(x, iota(node.graph(), sizes[axis]) + slice_axis(begin, 0, axis, 1), axis);
  }
  return x;
}

}  // namespace

TargetRewrites slice_rewrites() {
  return {
      {.name = "as_reshape",
       .description = "SQUEEZE, EXPAND_DIMS and RESHAPE become a RESHAPE with a plain target",
       .roots = {SQUEEZE, EXPAND_DIMS, RESHAPE},
       .build = as_reshape},
      {.name = "pack_as_concatenation",
       .description = "PACK becomes CONCATENATION",
       .roots = {PACK},
       .build = pack_as_concatenation},
      {.name = "concatenate_in_steps",
       .description = "Joins five parts at a time, and leaves empty ones out",
       .roots = {CONCATENATION},
       .build = concatenation_in_steps},
      {.name = "as_slices",
       .description = "STRIDED_SLICE, SPLIT, SPLIT_V and UNPACK become plain slices, with a reshape for a step",
       .roots = {SLICE, STRIDED_SLICE, SPLIT, SPLIT_V, UNPACK},
       .build = cut<by_slice>},
      {.name = "as_strided_slice",
       .description = "A slice becomes a STRIDED_SLICE without masks",
       .roots = {SLICE, STRIDED_SLICE},
       .build = cut<by_strided_slice>},
      {.name = "as_slices", .roots = {STRIDED_SLICE}, .build = cut<by_columns>},
      {.name = "slice_as_gather",
       .description = "A slice that runs backwards, or starts at a computed place, becomes GATHER",
       .roots = {STRIDED_SLICE},
       .build = backwards_by_gather},
      {.name = "slice_as_gather", .roots = {SLICE}, .build = window_by_gather},
  };
}

}  // namespace circlet::targets
