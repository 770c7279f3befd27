// Operators that read images at positions that come from data.
//
// The images are flattened to [pixels, channels]. Taps are found for each axis on its own, and then crossed: two along
// the height and two along the width give the four of bilinear sampling, each with an index into the pixels.
#include "formats/onnx/lowerings/sampling.h"

#include <cmath>

#include "formats/onnx/lowerings/window.h"

namespace circlet::onnx {
namespace {

// Keys' cubic at a distance `d` of up to 1, and from 1 to 2.
Value cubic_near(Value d, double a) { return ((a + 2) * d - (a + 3)) * d * d + 1; }

Value cubic_far(Value d, double a) { return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a; }

// An adjacent tap is one of the two nearest. Unless the filter is widened, that tells which piece of the cubic applies.
Value weight_at(Value distance, bool is_adjacent, const Kernel& kernel) {
  if (kernel.narrowness == 1) {
    if (!kernel.is_cubic) return 1 - distance;
    return is_adjacent ? cubic_near(distance, kernel.a) : cubic_far(distance, kernel.a);
  }
  const Value d = distance * kernel.narrowness;
  if (!kernel.is_cubic) return relu(1 - d);
  return select(less(d, 1), cubic_near(d, kernel.a), select(less(d, 2), cubic_far(d, kernel.a), 0));
}

// A product in which an empty value stands for 1.
Value times(Value a, Value b) {
  if (!a) return b;
  if (!b) return a;
  return a * b;
}

// Pairs each tap of `outer` with each of `taps`, which lie within the next axis, of `size`. A pair's index is
// outer * size + inner, and its weight is the product.
std::vector<Tap> crossed(const std::vector<Tap>& outer, const std::vector<Tap>& taps, const Size& size) {
  std::vector<Tap> result;
  std::vector<Value> indices;
  indices.reserve(taps.size());
  for (const Tap& tap : taps) indices.push_back(cast(tap.position, DType::INT32));
  for (const Tap& first : outer) {
    const Value start = first.position * size_like(first.position, size);
    for (size_t i = 0; i < taps.size(); ++i)
      result.push_back({.position = start + indices[i], .weight = times(first.weight, taps[i].weight)});
  }
  return result;
}

// Combines the weighted pixels of `x`, which is [N, C, ...], by `op`. The channels come last.
Value combine_pixels(Op op, Value x, const std::vector<Tap>& taps) {
  const Value pixels = reshape(channels_last(x), {x.size(0) * product(spatial_sizes(x)), x.size(1)});
  Value result;
  for (const Tap& tap : taps) {
    const Value read = gather(pixels, tap.position, 0);
    const Value term = tap.weight ? read * unsqueeze(tap.weight, {-1}) : read;
    result = result ? binary(op, result, term) : term;
  }
  return result;
}

Results grid_sample(Lowering& g) {
  constexpr int64_t kMostAxes = 3;
  const Value x = g.input(0);
  const Value grid = g.input(1);
  const Shape spatial = spatial_sizes(x);
  const auto count = std::ssize(spatial);
  if (count > kMostAxes || !is_float(x.dtype())) unsupported("it must sample floats in at most three dimensions");
  if (grid.rank() != x.rank()) fail("the input has rank ", x.rank(), " and the grid rank ", grid.rank());
  g.conditions().equal(grid.size(-1), count, "the grid's last axis and the number of spatial axes");
  const Size batch = g.conditions().equal(x.size(0), grid.size(0), "the batches of the input and the grid");
  const std::string mode = g.text("mode", "linear");
  const std::string padding = g.text("padding_mode", "zeros");
  if (mode != "nearest" && !mode.ends_with("linear") && !mode.ends_with("cubic"))
    fail("the mode '", mode, "' is unknown");
  if (padding != "zeros" && padding != "border" && padding != "reflection")
    fail("the padding '", padding, "' is unknown");
  const bool aligns_corners = g.integer("align_corners", 0) != 0;

  // One point a row, which keeps the ranks low. The grid lists the innermost axis first.
  const Shape points = sizes_between(grid.shape(), 1, count + 1);
  const std::vector<Value> coordinates = split(reshape(grid, {batch, product(points), count}), 2, count);
  std::vector<Tap> all{{.position = along(iota(g.graph(), batch), 0, 2)}};
  for (int64_t axis = 0; axis < count; ++axis) {
    const Size& size = spatial[axis];
    // The grid runs from -1 to 1 across the image.
    const Value shifted = squeeze(coordinates[count - 1 - axis], {2}) + 1;
    const Value positions =
        aligns_corners ? shifted / 2 * size_like(grid, size - 1) : (shifted * size_like(grid, size) - 1) / 2;
    std::vector<Tap> taps = mode == "nearest" ? std::vector<Tap>{{.position = round(positions)}}
                                              : taps_around(positions, {.is_cubic = mode.ends_with("cubic")});
    for (Tap& tap : taps) {
      if (padding == "zeros") tap.weight = times(tap.weight, cast(is_within(tap.position, size), x.dtype()));
      if (padding == "reflection") tap.position = mirrored(tap.position, size, /*repeats_edge=*/!aligns_corners);
      tap.position = clamped(tap.position, size);
    }
    all = crossed(all, taps, size);
  }
  return channels_first(reshape(combine_pixels(Op::ADD, x, all), joined(joined({batch}, points), {x.size(1)})));
}

Results affine_grid(Lowering& g) {
  const Value theta = g.input(0);
  const Shape sizes = as_sizes(g.input(1), kNotNegative);
  if (sizes.size() != 4 && sizes.size() != 5) fail("`size` has ", sizes.size(), " values, not 4 or 5");
  const Shape spatial = sizes_between(sizes, 2, std::ssize(sizes));
  const auto count = std::ssize(spatial);
  const bool aligns_corners = g.integer("align_corners", 0) != 0;
  // Each point as (x, y, 1) or (x, y, z, 1).
  std::vector<Value> columns;
  for (int64_t axis = count - 1; axis >= 0; --axis) {
    const Size& size = spatial[axis];
    const Value doubled = 2 * iota(g.graph(), size, theta.dtype());
    const Value line =
        aligns_corners ? doubled / size_like(theta, max(size - 1, 1)) : (doubled + 1) / size_like(theta, size);
    columns.push_back(flatten(broadcast_to(along(line - 1, axis, count), spatial)));
  }
  columns.push_back(fill({product(spatial)}, scalar_like(theta, 1)));
  const Value points =
      batch_matmul(with_rank(stack(columns, 1), 3), theta, /*transpose_a=*/false, /*transpose_b=*/true);
  return reshape(points, joined(joined({theta.size(0)}, spatial), {count}));
}

// The samples of all regions along one axis, as [regions, bins * samples].
struct RegionAxis {
  std::vector<Tap> taps;
  Value per_bin;  // How many samples each region has in a bin, as [regions, 1, 1].
  Size samples;   // The most that a bin has.
};

// The largest of counts that only a run can tell. It is 1 if there are none.
Size largest_count(Value counts) {
  const Value with_one = concat({flatten(counts), filled(counts.graph(), {1}, 1)}, 0);
  return as_size(reduce(Op::REDUCE_MAX, with_one, {0}, /*keep_dims=*/false), {.low = 1});
}

// With no `sampling_ratio`, the number of samples depends on the region. Each region then gets as many as the largest;
// the extra ones repeat its last, and weigh nothing in a mean.
RegionAxis sample_regions(Lowering& g, Value start, Value end, int64_t bins, const Size& size) {
  const int64_t ratio = g.integer("sampling_ratio", 0);
  const bool is_centered = g.text("coordinate_transformation_mode", g.opset() < 16 ? "" : "half_pixel") == "half_pixel";
  const Value bin = (is_centered ? end - start : maximum(end - start, 1)) / bins;
  const Value count = ratio > 0 ? scalar_like(start, static_cast<double>(ratio)) : ceil(bin);
  const Value per_bin = maximum(count, 1);
  const Size samples = ratio > 0 ? ratio : largest_count(per_bin);
  const Value sample = iota(g.graph(), samples, start.dtype());
  const Value origin = is_centered ? start - 0.5 : start;
  const Value bin_starts = origin + along(iota(g.graph(), bins, start.dtype()), 1, 3) * bin;
  const Value positions = bin_starts + (minimum(sample, per_bin - 1) + 0.5) * bin / per_bin;
  const Value is_wanted = g.text("mode", "avg") == "avg" ? less(sample, count) : greater(count, 0);
  // A sample up to one pixel outside the image is moved onto its edge. One further out is 0.
  const Value mask = cast(logical_and(is_within(positions + 1, size + 2), is_wanted), start.dtype());
  std::vector<Tap> taps = taps_around(clamped(positions, size), Kernel{});
  const Shape flat{start.size(0), bins * samples};
  for (Tap& tap : taps) {
    tap.position = reshape(clamped(tap.position, size), flat);
    tap.weight = reshape(tap.weight * mask, flat);
  }
  return {.taps = taps, .per_bin = per_bin, .samples = samples};
}

std::vector<Tap> unsqueezed(std::vector<Tap> taps, int64_t axis) {
  for (Tap& tap : taps) tap = {unsqueeze(tap.position, {axis}), unsqueeze(tap.weight, {axis})};
  return taps;
}

Results roi_align(Lowering& g) {
  const Value x = g.input(0);
  const Size& regions = g.input(1).size(0);
  const int64_t height = g.integer("output_height", 1);
  const int64_t width = g.integer("output_width", 1);
  const std::string mode = g.text("mode", "avg");
  if (x.rank() != 4 || height < 1 || width < 1) fail("it needs an input of rank 4 and an output of at least 1 by 1");
  if (mode != "avg" && mode != "max") fail("the mode '", mode, "' is unknown");
  const std::vector<Value> corners = split(reshape(g.input(1) * g.real("spatial_scale", 1), {regions, 1, 4}), 2, 4);
  const RegionAxis rows = sample_regions(g, corners[1], corners[3], height, x.size(2));
  const RegionAxis columns = sample_regions(g, corners[0], corners[2], width, x.size(3));
  const std::vector<Tap> images{{.position = along(cast(g.input(2), DType::INT32), 0, 3)}};
  const std::vector<Tap> image_rows = crossed(images, unsqueezed(rows.taps, 2), x.size(2));
  const std::vector<Tap> taps = crossed(image_rows, unsqueezed(columns.taps, 1), x.size(3));
  // ONNX's maximum is over the weighted neighbours, not over the interpolated samples.
  const Value samples = combine_pixels(mode == "avg" ? Op::ADD : Op::MAXIMUM, x, taps);
  const Value bins = reshape(samples, {regions * height, rows.samples, width, columns.samples, x.size(1)});
  const Value reduced = reduce(mode == "avg" ? Op::SUM : Op::REDUCE_MAX, bins, {1, 3}, /*keep_dims=*/false);
  const Value pooled = reshape(reduced, {regions, height, width, x.size(1)});
  return channels_first(mode == "avg" ? pooled / along(rows.per_bin * columns.per_bin, 0, 4) : pooled);
}

// Samples what each tap of each window reads into channels of its own, which leaves a 1 by 1 convolution.
Results deformable_conv(Lowering& g) {
  Graph& graph = g.graph();
  const Value x = g.input(0);
  const Value filter = g.input(1);
  if (x.rank() != 4) unsupported("it must have two spatial axes");
  const Dims taps_per_axis = to_dims(spatial_sizes(filter));
  if (g.integers("kernel_shape", taps_per_axis) != taps_per_axis) fail("`kernel_shape` is not that of its filter");
  const Window window = sliding_window(g, spatial_sizes(x), taps_per_axis);
  const int64_t offset_groups = g.integer("offset_group", 1);
  if (offset_groups < 1) fail("it cannot have ", offset_groups, " offset groups");
  // Each group of channels has its own offsets, and so is sampled as an image of its own.
  const Size images = x.size(0) * offset_groups;
  const Size channels = floor_div(x.size(1), offset_groups);
  const Size kernel = product(spatial_sizes(filter));
  const Size windows = product(output_sizes(window));
  const Shape points{images, kernel, windows};
  const std::vector<Value> offsets = split(reshape(g.input(2), {images, kernel, 2 * windows}), 2, 2);

  const Value image_indices = along(iota(graph, images), 0, 3);
  const Value mask = g.has_input(4) ? reshape(g.input(4), points) : Value();
  std::vector<Tap> all{{.position = image_indices, .weight = mask}};
  for (int64_t axis = 0; axis < 2; ++axis) {
    const Slide& slide = window[axis];
    // For each point of `plane`, its index along this axis times `step`.
    const auto steps = [&](const Shape& plane, int64_t step) {
      return flatten(broadcast_to(along(iota(graph, plane[axis], x.dtype()) * step, axis, 2), plane));
    };
    const Value starts = steps(output_sizes(window), slide.stride) - size_like(x, slide.before);
    const Value moved_starts = offsets[axis] + starts;
    const Value within_window = along(steps(spatial_sizes(filter), slide.dilation), 1, 3);
    std::vector<Tap> taps = taps_around(moved_starts + within_window, Kernel{});
    for (Tap& tap : taps) {
      tap = {.position = clamped(tap.position, slide.input),
             .weight = select(is_within(tap.position, slide.input), tap.weight, 0)};
    }
    all = crossed(all, taps, slide.input);
  }
  const Value samples = combine_pixels(Op::ADD, reshape(x, {images, channels, x.size(2), x.size(3)}), all);
  const Value columns = reshape(channels_first(samples), joined({x.size(0), x.size(1) * kernel}, output_sizes(window)));
  const Value pointwise = reshape(filter, {filter.size(0), filter.size(1) * kernel, 1, 1});
  return g.lower_with("Conv", {columns, pointwise, g.optional_input(3)}, {{"group", g.integer("group", 1)}});
}

const Family kSampling{
    {"AffineGrid", affine_grid},
    {"DeformConv", deformable_conv, "2-D only."},
    {"GridSample", grid_sample, "Floats, in at most three dimensions."},
    {"RoiAlign", roi_align},
};

}  // namespace

std::vector<Tap> taps_around(Value positions, const Kernel& kernel) {
  const auto reach = static_cast<int64_t>(std::ceil((kernel.is_cubic ? 2 : 1) / kernel.narrowness));
  const Value base = floor(positions);
  const Value fraction = positions - base;
  std::vector<Tap> taps;
  for (int64_t offset = 1 - reach; offset <= reach; ++offset) {
    Value distance = fraction;
    if (offset < 0) distance = fraction - offset;
    if (offset > 0) distance = offset - fraction;
    const Value position = offset == 0 ? base : base + offset;
    const bool is_adjacent = offset == 0 || offset == 1;
    taps.push_back({.position = position, .weight = weight_at(distance, is_adjacent, kernel)});
  }
  return taps;
}

}  // namespace circlet::onnx
