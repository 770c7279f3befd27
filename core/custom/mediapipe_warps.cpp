// MediaPipe's geometry: cropping a turned rectangle around some landmarks, and carrying landmarks back out of it. A
// transform is a 4 x 4 matrix on (x, y, z, 1), of which only the first two rows count.
#include <cmath>

#include "builder/indices.h"
#include "ops/custom_options.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

// Version 1 has other options and other arithmetic, and MediaPipe no longer registers it.
void expect_second_version(const Call& op) {
  if (op.operation.version != 2) unsupported("Circlet knows only its version 2");
}

Value element_at(Value vector, int64_t index) { return slice_axis(flatten(vector), 0, index, 1); }

// Row `row` of `transform`, applied to (x, y, 0, 1).
Value transformed(Value transform, int64_t row, Value x, Value y) {
  return x * element_at(transform, 4 * row) + y * element_at(transform, 4 * row + 1) +
         element_at(transform, 4 * row + 3);
}

Value lies_within(Value position, const Size& size) {
  return logical_and(greater_equal(position, 0), less_equal(position, size_like(position, size - 1)));
}

// `image` at the pixel coordinates `x` and `y`, which are [batch, height, width, 1]. Pixels outside it are 0.
Value bilinear_samples(Value image, Value x, Value y) {
  const Shape& in = image.shape();
  const Value pixels = reshape(image, {in[0] * in[1] * in[2], in[3]});
  const Value first_rows = along(iota(image.graph(), in[0]) * size_value(image.graph(), in[1]), 0, 4);
  struct Tap {
    Value index, weight;
  };
  const auto taps = [](Value position, const Size& size) {
    const Value below = floor(position);
    const auto tap = [&](Value at, Value weight) {
      return Tap{cast(clip(at, 0, size_like(at, size - 1)), DType::INT32), select(lies_within(at, size), weight, 0)};
    };
    return std::array{tap(below, below + 1 - position), tap(below + 1, position - below)};
  };
  const std::array columns = taps(x, in[2]);
  Value sum;
  for (const Tap& row : taps(y, in[1])) {
    const Value start = (first_rows + row.index) * size_value(image.graph(), in[2]);
    for (const Tap& column : columns) {
      const Value term = gather(pixels, squeeze(start + column.index, {3}), 0) * (row.weight * column.weight);
      sum = sum ? sum + term : term;
    }
  }
  return sum;
}

void resampler_shape(ShapeCall& op) {
  const Shape image = op.shape(0, 4);
  op.same_shape(op.shape(1, 4), {image[0], image[1], image[2], 2});
  op.set_shape(image);
}

std::vector<Value> resampler(const Call& op) {
  return {bilinear_samples(op.input(0), slice_axis(op.input(1), 3, 0, 1), slice_axis(op.input(1), 3, 1, 1))};
}

void crop_shape(ShapeCall& op) {
  expect_second_version(op);
  const Shape image = op.shape(0, 4);
  op.conditions.equal(image[0], 1, "the batch and the only one that it takes");
  op.expect_count(1, 16, "the transform's elements and 16");
  op.set_shape(
      {1, required_count(op.operation, "output_height"), required_count(op.operation, "output_width"), image[3]});
}

// The transform is between the pixels' centres. A place beyond the outermost centres gives 0.
std::vector<Value> crop(const Call& op) {
  const Value image = op.input(0);
  const auto centres = [&](const char* name, int64_t axis) {
    return along(iota(image.graph(), required_count(op.operation, name), DType::FLOAT32) + 0.5, axis, 4);
  };
  const Value columns = centres("output_width", 2);
  const Value rows = centres("output_height", 1);
  const Value x = transformed(op.input(1), 0, columns, rows) - 0.5;
  const Value y = transformed(op.input(1), 1, columns, rows) - 0.5;
  const Value is_inside = logical_and(lies_within(x, image.size(2)), lies_within(y, image.size(1)));
  return {bilinear_samples(image, x, y) * cast(is_inside, DType::FLOAT32)};
}

void moved_landmarks_shape(ShapeCall& op) {
  expect_second_version(op);
  const Shape landmarks = op.shape(0, 3);
  op.conditions.equal(landmarks[0], 1, "the batch and the only one that it takes");
  if (landmarks[2] != 2 && landmarks[2] != 3) unsupported("a landmark must have 2 or 3 coordinates");
  op.expect_count(1, 16, "the transform's elements and 16");
  op.set_shape(landmarks);
}

std::vector<Value> moved_landmarks(const Call& op) {
  std::vector<Value> coordinates = split(op.input(0), 2, op.input(0).size(2).value());
  const Value x = coordinates[0];
  const Value y = coordinates[1];
  for (const int64_t row : {0, 1}) coordinates[row] = transformed(op.input(1), row, x, y);
  return {concat(coordinates, 2)};
}

void crop_transform_shape(ShapeCall& op) {
  expect_second_version(op);
  op.conditions.equal(op.shape(0, 3)[2], 3, "a landmark's coordinates and 3");
  op.set_shape({1, 4, 4});
}

// From the crop's pixels to the landmarks' own: it spans a subset of them, turned so that two lie at a given angle.
std::vector<Value> crop_transform(const Call& op) {
  const Value points = reshape(op.input(0), {op.input(0).size(0) * op.input(0).size(1), 3});
  Graph& graph = points.graph();
  const auto number = [&](const char* name) { return required_number(op.operation, name); };
  const auto point = [&](const char* name) { return slice_axis(points, 0, static_cast<int64_t>(number(name)), 1); };

  // The turn by the target's angle less the line's, by the formulas for a difference of angles. Equal points lie level.
  const Value line = point("right_rotation_idx") - point("left_rotation_idx");
  const Value length = sqrt(square(element_at(line, 0)) + square(element_at(line, 1)));
  const Value line_cosine = select(greater(length, 0), element_at(line, 0) / length, 1);
  const Value line_sine = select(greater(length, 0), element_at(line, 1) / length, 0);
  const double target = custom_number(op.operation, "target_rotation_radians").value_or(0);
  const Value cosine = line_cosine * std::cos(target) + line_sine * std::sin(target);
  const Value sine = line_cosine * std::sin(target) - line_sine * std::cos(target);

  const Dims chosen = custom_integers(op.operation, "subset_idxs");
  if (chosen.empty()) unsupported("it has no `subset_idxs`");
  const Value subset = gather(points, integers(graph, chosen), 0);
  const Value x = slice_axis(subset, 1, 0, 1);
  const Value y = slice_axis(subset, 1, 1, 1);
  // Along one axis of the turned landmarks: the length of a pixel of the crop, and where the crop starts.
  const auto extent = [&](Value turned, const char* scale, const char* pixels) {
    const Value low = reduce(Op::REDUCE_MIN, turned, {0}, false);
    const Value high = reduce(Op::REDUCE_MAX, turned, {0}, false);
    const Value size = (high - low) * number(scale);
    return std::pair(size / number(pixels), (low + high - size) * 0.5);
  };
  const auto [step_x, left] = extent(x * cosine - y * sine, "scale_x", "output_width");
  const auto [step_y, top] = extent(x * sine + y * cosine, "scale_y", "output_height");
  const Value zero = filled(graph, {1}, 0);
  const Value matrix = concat({cosine * step_x, sine * step_y, zero, cosine * left + sine * top,  //
                               -sine * step_x, cosine * step_y, zero, cosine * top - sine * left,
                               graph.add_constant(Array::of<float>({0, 0, 1, 0, 0, 0, 0, 1}))},
                              0);
  return {reshape(matrix, {1, 4, 4})};
}

const Family kMediaPipeWarps{
    {.op = "Resampler", .shape = resampler_shape, .spelled_out = resampler},
    {.op = "TransformTensorBilinear", .shape = crop_shape, .spelled_out = crop},
    {.op = "TransformLandmarks", .shape = moved_landmarks_shape, .spelled_out = moved_landmarks},
    {.op = "Landmarks2TransformMatrix", .shape = crop_transform_shape, .spelled_out = crop_transform},
};

}  // namespace
}  // namespace circlet::ops
