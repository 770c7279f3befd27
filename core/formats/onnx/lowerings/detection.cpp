// NonMaxSuppression. Circle's operator takes one class of one image, so it runs once for each.
#include <cmath>

#include "formats/onnx/lowerings/indices.h"

namespace circlet::onnx {
namespace {

constexpr int64_t kMostRuns = 4096;

Value as_corners(Value centered) {
  const std::vector<Value> parts = split(centered, -1, 2);
  const Value half = parts[1] / 2;
  return concat({parts[0] - half, parts[0] + half}, -1);
}

// ONNX drops a box whose overlap is above the threshold, and Circle one that reaches it.
Value overlap_limit(Lowering& g) {
  const Value threshold = g.has_input(3) ? reshape(g.input(3), {}) : scalar(g.graph(), 0);
  if (const auto fixed = threshold.scalar())
    return scalar(g.graph(), std::max(std::nextafter(static_cast<float>(*fixed), 2.0F), 1e-30F));
  return threshold * (1 + 0x1p-23) + 1e-30;
}

Results non_max_suppression(Lowering& g) {
  Graph& graph = g.graph();
  const Value scores = g.input(1);
  if (g.input(0).rank() != 3 || scores.rank() != 3) fail("the boxes and the scores must have rank 3");
  const Value boxes = g.integer("center_point_box", 0) != 0 ? as_corners(g.input(0)) : g.input(0);
  const Size images = g.conditions().equal(boxes.size(0), scores.size(0), "the batches of the boxes and the scores");
  const Size count = g.conditions().equal(boxes.size(1), scores.size(2), "the numbers of boxes and of scores");
  const Size runs = images * scores.size(1);
  if (!runs.is_constant() || runs.value() > kMostRuns)
    unsupported("the batch size times the number of classes is ", runs, "; it must be fixed, and at most ", kMostRuns);
  const Size most = g.has_input(2) ? clamp(as_size(g.input(2)), 0, count) : 0;
  if (most == 0 || runs == 0) return integers(graph, {}, {0, 3}, DType::INT64);

  // Circle leaves the order of equal scores open, so it sees ranks in their place.
  const Ranked ranked = top(reshape(scores, {runs, count}), count, true);
  const Value is_candidate = greater(ranked.values, g.has_input(4) ? reshape(g.input(4), {}) : lowest_like(scores));
  const Value ranks = select(is_candidate, cast(size_value(graph, count) - iota(graph, count), DType::FLOAT32), 0);
  const std::vector<Value> settings{size_value(graph, most), overlap_limit(g), scalar(graph, 0)};
  std::vector<Value> chosen;
  for (int64_t run = 0; run < runs.value(); ++run) {
    const auto row = [](Value x, int64_t index) { return squeeze(slice_axis(x, 0, index, 1), {0}); };
    const Value order = row(ranked.positions, run);
    const Value sorted_boxes = gather(row(boxes, run / scores.size(1).value()), order, 0);
    const std::vector<Value> kept = add_node(graph, Op::NON_MAX_SUPPRESSION_V4,
                                             {sorted_boxes, row(ranks, run), settings[0], settings[1], settings[2]});
    chosen.push_back(select(less(iota(graph, most), kept[1]), gather(order, known_to_be(kept[0], {most}), 0), -1));
  }
  const Value slots = concat(chosen, 0);
  const Value used = cast(make(Op::WHERE, {greater_equal(slots, 0)}), DType::INT32);
  const Value run = floor_div(used, size_value(graph, most));
  const Value classes = size_value(graph, scores.size(1));
  return cast(concat({floor_div(run, classes), floor_mod(run, classes), gather(slots, used, 0)}, 1), DType::INT64);
}

const Family kDetection{
    {"NonMaxSuppression", non_max_suppression, "The batch size and the number of classes must be fixed."},
};

}  // namespace
}  // namespace circlet::onnx
