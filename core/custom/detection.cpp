// TFLite_Detection_PostProcess, the last step of an SSD. From the boxes' encodings, their scores and their anchors, it
// gives the best boxes, their classes, their scores and their number.
//
// The runtimes that lack it lack NON_MAX_SUPPRESSION too, and want fixed shapes. So the greedy search is unrolled: each
// step takes the best score that is left, and strikes out the boxes that overlap its own. In the *regular* variant it
// does so within that class alone, which picks the same boxes as a search for each class and a merge.
#include <limits>

#include "builder/indices.h"
#include "ops/custom_options.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

// The score of a box that is out of the running.
constexpr float kStruckOut = std::numeric_limits<float>::lowest();

Value along_rows(Value matrix, int64_t first, int64_t count) { return slice_axis(matrix, 0, first, count); }

// [4, boxes], with the rows ymin, xmin, ymax and xmax.
Value decoded_corners(const Call& op) {
  const Size count = op.input(0).size(1);
  const Value codes = transpose(reshape(slice_axis(op.input(0), 2, 0, 4), {count, 4}), {1, 0});
  const Value anchors = transpose(op.input(2), {1, 0});
  std::vector<float> scales;
  for (const char* name : {"y_scale", "x_scale", "h_scale", "w_scale"})
    scales.push_back(static_cast<float>(required_number(op.operation, name)));
  const Value offsets = codes / codes.graph().add_constant(Array::of(scales, {4, 1}));
  const Value centres = along_rows(offsets, 0, 2) * along_rows(anchors, 2, 2) + along_rows(anchors, 0, 2);
  const Value halves = exp(along_rows(offsets, 2, 2)) * along_rows(anchors, 2, 2) * 0.5;
  return concat({centres - halves, centres + halves}, 0);
}

Value areas_between(Value low, Value high) {
  const Value sides = relu(high - low);
  return along_rows(sides, 0, 1) * along_rows(sides, 1, 1);
}

struct Picks {
  Value boxes, rows, scores;  // Vectors. The first two are indices.
};

// `scores` has a row for each class that is searched apart, of which each gives at most `most_per_row` boxes.
Picks greedy_picks(const Call& op, Value corners, Value scores, int64_t count, int64_t most_per_row) {
  Graph& graph = corners.graph();
  allow_unrolling(graph, count, "detections");
  const Shape& shape = scores.shape();
  const Value low = along_rows(corners, 0, 2);
  const Value high = along_rows(corners, 2, 2);
  const Value areas = areas_between(low, high);
  const Value box_numbers = along(iota(graph, shape[1]), 1, 2);
  const Value row_numbers = along(iota(graph, shape[0]), 0, 2);
  const double most_overlap = required_number(op.operation, "nms_iou_threshold");

  Value live = select(greater_equal(scores, required_number(op.operation, "nms_score_threshold")), scores, kStruckOut);
  Value taken = filled(graph, {1, 1}, 0);
  std::vector<Value> boxes;
  std::vector<Value> rows;
  std::vector<Value> best_scores;
  for (int64_t step = 0; step < count; ++step) {
    const Value best = reshape(arg_extremum(Op::ARG_MAX, reshape(live, {1, product(shape)}), 1), {1});
    const Value row = shape[0] == 1 ? integers(graph, {0}) : floor_div(best, size_like(best, shape[1]));
    const Value box = shape[0] == 1 ? best : best - row * size_like(best, shape[1]);
    boxes.push_back(box);
    rows.push_back(row);
    best_scores.push_back(gather(flatten(live), best, 0));
    if (step + 1 == count) break;

    const Value shared = areas_between(maximum(low, gather(low, box, 1)), minimum(high, gather(high, box, 1)));
    const Value overlaps = greater(shared / (areas + gather(areas, box, 1) - shared), most_overlap);
    Value strikes = make(Op::LOGICAL_OR, {overlaps, equal(box_numbers, box)});
    if (shape[0] != 1) strikes = logical_and(strikes, equal(row_numbers, row));
    if (most_per_row < count) {
      taken = taken + cast(equal(row_numbers, row), DType::FLOAT32);
      strikes = make(Op::LOGICAL_OR, {strikes, greater_equal(taken, most_per_row)});
    }
    live = select(strikes, kStruckOut, live);
  }
  return {concat(boxes, 0), concat(rows, 0), concat(best_scores, 0)};
}

std::vector<Value> detection(const Call& op) {
  const int64_t count = required_count(op.operation, "max_detections");
  const int64_t classes = required_count(op.operation, "num_classes");
  const int64_t room = required_count(op.operation, "max_classes_per_detection");
  const Value all_scores = squeeze(op.input(1), {0});
  // The first column may be the background's.
  const Value scores = slice_axis(all_scores, 1, all_scores.size(1) - classes, classes);
  const Value corners = decoded_corners(op);

  const bool is_regular = custom_flag(op.operation, "use_regular_nms");
  constexpr int64_t kUsualDetectionsPerClass = 100;
  const auto per_class =
      static_cast<int64_t>(custom_number(op.operation, "detections_per_class").value_or(kUsualDetectionsPerClass));
  const Picks picks =
      is_regular ? greedy_picks(op, corners, transpose(scores, {1, 0}), count, per_class)
                 : greedy_picks(op, corners, unsqueeze(reduce(Op::REDUCE_MAX, scores, {1}, false), {0}), count, count);
  Ranked labels{along(picks.scores, 0, 2), along(picks.rows, 0, 2)};
  if (!is_regular) labels = top(gather(scores, picks.boxes, 0), std::min(room, classes), /*largest=*/true);

  // Places that no box takes hold zeros. `x` is [count, labels or 1, width].
  const Value is_found = greater(picks.scores, kStruckOut);
  const Size width = labels.values.size(1);
  const auto laid_out = [&](Value x) {
    const Value found = select(along(is_found, 0, 3), broadcast_to(x, {count, width, x.size(2)}), 0);
    const Value spaced =
        is_regular ? pad(found, Shape(3), {count * (room - 1), 0, 0}) : pad(found, Shape(3), {0, room - width, 0});
    return reshape(spaced, {1, count * room, x.size(2)});
  };
  return {laid_out(unsqueeze(transpose(gather(corners, picks.boxes, 1), {1, 0}), {1})),
          squeeze(laid_out(unsqueeze(cast(labels.positions, DType::FLOAT32), {2})), {2}),
          squeeze(laid_out(unsqueeze(labels.values, {2})), {2}),
          reduce(Op::SUM, cast(is_found, DType::FLOAT32), {0}, true)};
}

void detection_shape(ShapeCall& op) {
  const Size most =
      Size(required_count(op.operation, "max_detections")) * required_count(op.operation, "max_classes_per_detection");
  op.set_dtype(DType::FLOAT32);
  op.set_count(4);
  const Shape boxes = op.shape(0, 3);
  op.conditions.equal(boxes[0], 1, "the batch and the only one that it takes");
  op.conditions.equal(boxes[1], op.shape(1, 3)[1], "the numbers of boxes and of scores");
  op.conditions.equal(boxes[1], op.shape(2, 2)[0], "the numbers of boxes and of anchors");
  op.set_shape({1, most, 4}, 0);
  op.set_shape({1, most}, 1);
  op.set_shape({1, most}, 2);
  op.set_shape({1}, 3);
}

const Family kDetectionFamily{
    {.op = "TFLite_Detection_PostProcess", .shape = detection_shape, .spelled_out = detection},
};

}  // namespace
}  // namespace circlet::ops
