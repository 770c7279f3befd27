// Writing elements by index. Circle's SCATTER_ND only sums into zeros, so a scatter is turned into a GATHER.
//
// To write the updates [u, v] to the positions [2, 0] of [a, b, c], their numbers 1 and 2 are summed into zeros, which
// gives [2, 0, 1]. That tells each place what to take from [a, b, c, u, v]: its update, or at a 0 its old element.
#include <algorithm>

#include "formats/onnx/lowerings/window.h"

namespace circlet::onnx {
namespace {

// A segmented prefix scan: within each run of equal `keys`, combines each row with all before it. The reach doubles
// at every step.
Value scan_runs(Op op, Value keys, Value rows) {
  Graph& graph = keys.graph();
  const Value order = iota(graph, keys.size(0));
  const int64_t most = std::min<int64_t>(bounds(keys.size(0)).high, INT32_MAX);
  for (int64_t reach = 1; reach < most; reach *= 2) {
    const Value earlier = maximum(order - reach, 0);
    const Value in_run = logical_and(greater_equal(order, reach), equal(gather(keys, earlier, 0), keys));
    rows = select(along(in_run, 0, rows.rank()), binary(op, rows, gather(rows, earlier, 0)), rows);
  }
  return rows;
}

Op combining_op(const std::string& reduction) {
  if (reduction == "mul") return Op::MUL;
  return reduction == "max" ? Op::MAXIMUM : Op::MINIMUM;
}

// Row i of `updates` goes to row positions[i] of `data`. Of several for one row, the last wins, or all are combined.
Value scatter_rows(Value data, Value positions, Value updates, const std::string& reduction) {
  Graph& graph = data.graph();
  const Size& rows = data.size(0);
  const Size& count = positions.size(0);
  if (count == 0) return data;
  if (reduction == "add") return data + sum_into(positions, updates, rows);
  if (reduction != "none" && reduction != "mul" && reduction != "max" && reduction != "min")
    fail("the reduction '", reduction, "' is unknown");

  // Sorted, the updates for one row form a run. Only the last of a run is summed in, so that no numbers add up.
  const Ranked sorted = top(positions, count, /*largest=*/false);
  const Value following = slice_axis(concat({sorted.values, integers(graph, {-1})}, 0), 0, 1, count);
  const Value ends_run = not_equal(sorted.values, following);
  // For each row of the data, 1 + the number that `numbers` gives to its last update; 0 if it has none.
  const auto last_updates = [&](Value numbers) {
    return sum_into(sorted.values, select(ends_run, numbers + 1, 0), rows);
  };
  const auto pick = [&](Value from, Value last) {
    const Value index = select(greater(last, 0), last + size_value(graph, rows - 1), iota(graph, rows));
    return gather(concat({data, from}, 0), index, 0);
  };
  if (reduction == "none") return pick(updates, last_updates(sorted.positions));
  const Op op = combining_op(reduction);
  const Value combined = scan_runs(op, sorted.values, gather(updates, sorted.positions, 0));
  return pick(binary(op, gather(data, sorted.values, 0), combined), last_updates(iota(graph, count)));
}

Results scatter_elements(Lowering& g) {
  const Value x = g.input(0);
  const Value positions =
      flatten(element_positions(x.shape(), g.input(1), normalized_axis(g.integer("axis", 0), x.rank())));
  const Value elements = flatten(x);
  const Value updates = reshape(g.input(2), positions.shape());
  return reshape(scatter_rows(elements, positions, updates, g.text("reduction", "none")), x.shape());
}

Results scatter_slices(Lowering& g) {
  const Value x = g.input(0);
  const Value positions = flatten(slice_positions(x.shape(), g.input(1), /*batch_axes=*/0));
  const int64_t depth = g.input(1).size(-1).value();
  const Size width = product(sizes_between(x.shape(), depth, x.rank()));
  const Value rows = reshape(x, {product(sizes_between(x.shape(), 0, depth)), width});
  const Value updates = reshape(g.input(2), {positions.size(0), width});
  return reshape(scatter_rows(rows, positions, updates, g.text("reduction", "none")), x.shape());
}

// Writes a run of steps into each batch of a cache, from its own start on.
Results tensor_scatter(Lowering& g) {
  Graph& graph = g.graph();
  const int64_t axis = normalized_axis(g.integer("axis", -2), g.input(0).rank());
  const std::string mode = g.text("mode", "linear");
  if (axis == 0) fail("the axis must not be that of the batch");
  if (mode != "linear" && mode != "circular") fail("the mode '", mode, "' is unknown");
  const Value cache = move_axis(g.input(0), axis, 1);
  const Value update = move_axis(g.input(1), axis, 1);
  const Size& batch = cache.size(0);
  const Value starts = g.has_input(2) ? cast(g.input(2), DType::INT32) : fill({batch}, scalar(graph, 0, DType::INT32));
  Value steps = along(starts, 0, 2) + iota(graph, update.size(1));
  if (mode == "circular") steps = floor_mod(steps, size_value(graph, cache.size(1)));
  const Value positions = flatten(steps + along(iota(graph, batch) * size_value(graph, cache.size(1)), 0, 2));
  const Size width = product(sizes_between(cache.shape(), 2, cache.rank()));
  const Value written = scatter_rows(reshape(cache, {batch * cache.size(1), width}), positions,
                                     reshape(update, {positions.size(0), width}), "none");
  return move_axis(reshape(written, cache.shape()), 1, axis);
}

// The indices count through the flattened result, as ONNX Runtime and PyTorch have it.
Results max_unpool(Lowering& g) {
  const Value x = g.input(0);
  Shape shape = sizes_between(x.shape(), 0, 2);
  for (const Slide& slide : declared_window(g, spatial_sizes(x), g.integers("kernel_shape")))
    shape.push_back((slide.input - 1) * slide.stride + slide.kernel - slide.before - slide.after);
  if (g.has_input(2)) shape = as_sizes(g.input(2), kNotNegative);
  const Value zeros = fill({product(shape)}, scalar_like(x, 0));
  const Value positions = reshape(cast(g.input(1), DType::INT32), {product(x.shape())});
  return reshape(scatter_rows(zeros, positions, flatten(x), "none"), shape);
}

// Sums every tap of every window into its place in the padded image.
Results columns_to_image(Lowering& g) {
  Graph& graph = g.graph();
  const Value x = g.input(0);
  const Shape image = as_sizes(g.input(1), kNotNegative);
  const Dims kernel = g.constant_integers(2);
  if (x.rank() != 3) fail("the input has rank ", x.rank(), ", not 3");
  const Window window = sliding_window(g, image, kernel);
  Shape padded;
  Shape begin;
  // Positions in the flattened padded image: of each tap within a window, and of each window's start.
  Value taps = integers(graph, {0});
  Value starts = taps;
  for (const Slide& slide : window) {
    padded.push_back(slide.before + slide.input + slide.after);
    begin.push_back(slide.before);
    const auto extended = [&](Value outer, const Size& count, int64_t step) {
      return flatten(along(outer * size_value(graph, padded.back()), 0, 2) + iota(graph, count) * step);
    };
    taps = extended(taps, slide.kernel, slide.dilation);
    starts = extended(starts, slide.output, slide.stride);
  }
  g.conditions().equal(x.size(2), starts.size(0), "the numbers of columns and of windows");
  const Value positions = flatten(along(taps, 0, 2) + starts);
  const Size channels = floor_div(x.size(1), taps.size(0));
  const Value rows = transpose(reshape(x, {x.size(0) * channels, positions.size(0)}), {1, 0});
  const Value planes =
      reshape(transpose(sum_into(positions, rows, product(padded)), {1, 0}), joined({x.size(0), channels}, padded));
  return slice(planes, joined({0, 0}, begin), joined({x.size(0), channels}, image));
}

const Family kScattering{
    {"Col2Im", columns_to_image, "The block shape must be constant."},
    {"MaxUnpool", max_unpool},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_slices},
    {"TensorScatter", tensor_scatter},
};

}  // namespace
}  // namespace circlet::onnx
