// Fourier transforms, windows and mel filters. ONE imports no FFT, so a transform is a product with its matrix, or
// with two smaller ones.
#include <cmath>
#include <numbers>

#include "builder/indices.h"
#include "formats/onnx/lowering.h"

namespace circlet::onnx {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr int64_t kLargestMatrix = 1 << 25;

// The matrix of a transform of `length` points. It takes `inputs` numbers of `parts` parts (1 for real, 2 for
// complex) to `outputs` complex ones.
struct Transform {
  Size length, inputs, parts, outputs;
  bool is_inverse = false;

  Shape shape() const { return {outputs, 2, inputs, parts}; }
};

Array fixed_matrix(const Transform& transform) {
  const Dims dims = to_dims(transform.shape());
  const int64_t length = transform.length.value();
  const double step = (transform.is_inverse ? kTurn : -kTurn) / static_cast<double>(length);
  Array matrix(DType::FLOAT32, dims);
  float* row = matrix.data<float>();
  const int64_t width = dims[2] * dims[3];
  for (int64_t k = 0; k < dims[0]; ++k, row += 2 * width) {
    for (int64_t n = 0; n < dims[2]; ++n) {
      const double angle = step * static_cast<double>(k * n % length);
      const auto cos = static_cast<float>(std::cos(angle));
      const auto sin = static_cast<float>(std::sin(angle));
      row[n * dims[3]] = cos;
      row[width + n * dims[3]] = sin;
      if (dims[3] == 1) continue;
      row[n * 2 + 1] = -sin;
      row[width + n * 2 + 1] = cos;
    }
  }
  return matrix;
}

Value matrix_of(Graph& graph, const Transform& transform) {
  if (transform.parts != 1 && transform.parts != 2)
    fail("the last axis of its signal must be 1 or 2, not ", transform.parts);
  graph.conditions.at_least(transform.length, 1, "the length of the transform");
  if (transform.length.is_constant() && is_fixed(transform.shape())) {
    const Dims dims = to_dims(transform.shape());
    if (element_count(dims) > kLargestMatrix)
      unsupported("the matrix of a transform of ", transform.length, " points is too large");
    return graph.add_constant(
        Constant::deferred(DType::FLOAT32, dims, {}, [=](auto) { return fixed_matrix(transform); }));
  }
  const Value length = size_value(graph, transform.length);
  const Value frequencies = along(iota(graph, transform.outputs), 0, 3);
  const Value steps = floor_mod(frequencies * along(iota(graph, transform.inputs), 1, 3), length);
  const Value angles =
      cast(steps, DType::FLOAT32) * ((transform.is_inverse ? kTurn : -kTurn) / cast(length, DType::FLOAT32));
  const Value cosines = cos(angles);
  const Value sines = sin(angles);
  if (transform.parts == 1) return stack({cosines, sines}, 1);
  return stack({concat({cosines, -sines}, 2), concat({sines, cosines}, 2)}, 1);
}

bool is_too_large(const Transform& transform) {
  return transform.length.is_constant() && is_fixed(transform.shape()) &&
         element_count(to_dims(transform.shape())) > kLargestMatrix;
}

Value transformed(Value x, const Transform& transform);

// One step of Cooley and Tukey's FFT. The signal is laid out as a table, whose columns are transformed, turned by an
// angle that grows with the row and the column, and transformed again along its rows.
Value transformed_in_two_steps(Value x, const Transform& transform) {
  const int64_t length = transform.length.value();
  if (length > kLargestMatrix / 2) unsupported("a transform of ", length, " points is too long");
  auto rows = static_cast<int64_t>(std::sqrt(length));
  while (length % rows != 0) --rows;
  if (rows == 1) unsupported("the matrix of a transform of ", length, " points is too large, and that number is prime");
  const int64_t columns = length / rows;
  const Size& count = x.size(0);
  const auto down_columns = [&](Value table) {
    const Value lines = transpose(table, {0, 2, 1, 3});
    const Size& points = table.size(1);
    const Value y = transformed(reshape(lines, {count * table.size(2), points, table.size(3)}),
                                {.length = points,
                                 .inputs = points,
                                 .parts = table.size(3),
                                 .outputs = points,
                                 .is_inverse = transform.is_inverse});
    return reshape(y, {count, table.size(2), points, 2});
  };
  const Value whole = pad(x, Shape(3), {0, length - transform.inputs, 0});
  const std::vector<Value> parts = split(down_columns(reshape(whole, {count, rows, columns, transform.parts})), 3, 2);
  const Value angles =
      matrix_of(x.graph(),
                {.length = length, .inputs = rows, .parts = 1, .outputs = columns, .is_inverse = transform.is_inverse});
  const Value cosines = reshape(slice_axis(angles, 1, 0, 1), {columns, rows, 1});
  const Value sines = reshape(slice_axis(angles, 1, 1, 1), {columns, rows, 1});
  const Value real = parts[0] * cosines - parts[1] * sines;
  const Value imaginary = parts[0] * sines + parts[1] * cosines;
  const Value spectrum = transpose(down_columns(concat({real, imaginary}, 3)), {0, 2, 1, 3});
  return slice_axis(reshape(spectrum, {count, length, 2}), 1, 0, transform.outputs);
}

// From [count, inputs, parts] to [count, outputs, 2].
Value transformed(Value x, const Transform& transform) {
  if (is_too_large(transform)) return transformed_in_two_steps(x, transform);
  const Size width = transform.inputs * transform.parts;
  const Value matrix = reshape(matrix_of(x.graph(), transform), {transform.outputs * 2, width});
  return reshape(fully_connected(reshape(x, {x.size(0), width}), matrix), {x.size(0), transform.outputs, 2});
}

Size one_side(const Size& length) { return floor_div(length, 2) + 1; }

// Each frequency of a one-sided spectrum also stands for its mirror image, but for 0 and half the length.
Value mirror_counts(Graph& graph, const Transform& transform) {
  const Value doubled = iota(graph, transform.inputs) * 2;
  const Value is_alone = equal(floor_mod(doubled, size_value(graph, transform.length)), 0);
  return unsqueeze(select(is_alone, scalar(graph, 1), 2), {1});
}

Results dft(Lowering& g) {
  const Value signal = g.input(0);
  const int64_t given_axis = g.has_input(2) ? g.constant_integers(2).at(0) : g.integer("axis", g.opset() < 20 ? 1 : -2);
  const int64_t axis = normalized_axis(given_axis, signal.rank());
  if (axis == signal.rank() - 1) fail("its axis cannot be the last, which holds the parts of a complex number");
  const bool is_inverse = g.integer("inverse", 0) != 0;
  const bool from_one_side = is_inverse && g.integer("onesided", 0) != 0;
  const bool to_one_side = !is_inverse && g.integer("onesided", 0) != 0;
  const Size& given = signal.size(axis);
  const Size default_length = from_one_side ? 2 * (given - 1) : given;
  const Size length = g.has_input(1) ? as_size(g.input(1), kNotNegative) : default_length;
  const Transform transform{.length = length,
                            .inputs = min(given, from_one_side ? one_side(length) : length),
                            .parts = signal.size(-1),
                            .outputs = to_one_side ? one_side(length) : length,
                            .is_inverse = is_inverse};

  Value x = slice_axis(move_axis(signal, axis, -2), -2, 0, transform.inputs);
  if (from_one_side) x = x * mirror_counts(g.graph(), transform);
  const Shape others = sizes_between(x.shape(), 0, x.rank() - 2);
  Value y = transformed(reshape(x, {product(others), transform.inputs, transform.parts}), transform);
  if (from_one_side) y = slice_axis(y, 2, 0, 1);
  if (is_inverse) y = y / size_like(y, length);
  return move_axis(reshape(y, joined(others, {transform.outputs, y.size(2)})), -2, axis);
}

// Gathers the frames, and transforms each.
Value stft_by_frames(Value signal, Value window, int64_t step, const Transform& transform) {
  Graph& graph = signal.graph();
  graph.conditions.at_least(signal.size(1), transform.length, "the signal and a frame");
  const Size count = floor_div(signal.size(1) - transform.length, step) + 1;
  const Value places = along(iota(graph, count) * step, 0, 2) + iota(graph, transform.length);
  Value frames = reshape(gather(signal, places, 1), {signal.size(0) * count, transform.length, transform.parts});
  if (window) frames = frames * unsqueeze(window, {1});
  return reshape(transformed(frames, transform), {signal.size(0), count, transform.outputs, 2});
}

// A convolution, with a filter for each part of each frequency.
Results stft(Lowering& g) {
  const Value signal = g.input(0).rank() == 2 ? unsqueeze(g.input(0), {2}) : g.input(0);
  const Value window = g.optional_input(2);
  if (signal.rank() != 3) fail("its signal must have rank 3, but is ", signal.type());
  const Dims step = g.constant_integers(1);
  if (step.size() != 1 || step[0] < 1 || step[0] > INT32_MAX) fail("its frame step is ", step);
  Size length = signal.size(1);
  if (g.has_input(3))
    length = as_size(g.input(3), kNotNegative);
  else if (window)
    length = window.size(0);
  if (window) length = g.conditions().equal(length, window.size(0), "the frame and the window");
  const Size bins = g.integer("onesided", 1) != 0 ? one_side(length) : length;

  const Transform transform{.length = length, .inputs = length, .parts = signal.size(2), .outputs = bins};
  if (is_too_large(transform)) return stft_by_frames(signal, window, step[0], transform);
  Value matrix = matrix_of(g.graph(), transform);
  if (window) matrix = matrix * unsqueeze(window, {1});
  const Value filter = reshape(matrix, {2 * bins, 1, length, signal.size(2)});
  const Value frames = make({Op::CONV_2D, {{"padding", Padding::VALID}, {"stride_h", 1}, {"stride_w", step[0]}}},
                            {unsqueeze(signal, {1}), filter, fill({2 * bins}, scalar_like(signal, 0))});
  return reshape(frames, {signal.size(0), frames.size(2), bins, 2});
}

Value in_output_type(const Lowering& g, Value x) {
  g.set_source_dtype(0, g.integer("output_datatype", 1));
  return cast(x, g.working_dtype(g.integer("output_datatype", 1)));
}

// a - b * cos(t) + c * cos(2 * t), with t once round the circle.
Value cosine_window(const Lowering& g, double a, double b, double c) {
  const Size size = as_size(g.input(0), kNotNegative);
  const Value places = iota(g.graph(), size, DType::FLOAT32);
  const Value angles = places * (kTurn / size_like(places, g.integer("periodic", 1) != 0 ? size : size - 1));
  const Value window = a - cos(angles) * b;
  return in_output_type(g, c == 0 ? window : window + cos(angles * 2) * c);
}

Results hann_window(Lowering& g) { return cosine_window(g, 0.5, 0.5, 0); }
Results hamming_window(Lowering& g) { return cosine_window(g, 25.0 / 46, 21.0 / 46, 0); }
Results blackman_window(Lowering& g) { return cosine_window(g, 0.42, 0.5, 0.08); }

// Triangles whose corners are evenly spaced in mels, each moved down to a whole frequency bin.
Results mel_weight_matrix(Lowering& g) {
  enum : uint8_t { Bands, TransformLength, SampleRate, LowestHertz, HighestHertz };
  const auto number = [&](size_t index) -> double {
    const std::vector<float> values = g.constant_reals(index);
    if (values.size() != 1 || !(values[0] >= 0 && values[0] < kLargestMatrix))
      fail("its input '", g.input_name(index), "' is out of range");
    return values[0];
  };
  const auto mels = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const Dims dims{static_cast<int64_t>(number(TransformLength)) / 2 + 1, static_cast<int64_t>(number(Bands))};
  if (element_count(dims) > kLargestMatrix) unsupported("a matrix of ", dims, " is too large");
  const double lowest = mels(number(LowestHertz));
  const double spacing = (mels(number(HighestHertz)) - lowest) / static_cast<double>(dims[1] + 2);
  const double bins_per_hertz = (number(TransformLength) + 1) / number(SampleRate);
  const auto corner = [&](int64_t index) {
    const double mel = lowest + spacing * static_cast<double>(index);
    const double bin = std::floor(bins_per_hertz * 700 * (std::pow(10, mel / 2595) - 1));
    if (!(bin >= 0 && bin <= static_cast<double>(dims[0])))
      fail("its edges lie outside the frequencies of the transform");
    return static_cast<int64_t>(bin);
  };
  std::vector<float> weights(element_count(dims));
  for (int64_t band = 0; band < dims[1]; ++band) {
    const int64_t low = corner(band);
    const int64_t peak = corner(band + 1);
    const int64_t high = corner(band + 2);
    for (int64_t bin = low; bin <= std::min(high, dims[0] - 1); ++bin) {
      const int64_t foot = bin < peak ? low : high;
      weights[bin * dims[1] + band] =
          bin == peak ? 1 : static_cast<float>(bin - foot) / static_cast<float>(peak - foot);
    }
  }
  return in_output_type(g, g.graph().add_constant(Array::of(weights, dims)));
}

constexpr std::string_view kByMatrix =
    "A product with the transform's matrix. Above 2^25 elements it is split by the factors of the length.";

const Family kSignal{
    {"BlackmanWindow", blackman_window},
    {"DFT", dft, kByMatrix},
    {"HammingWindow", hamming_window},
    {"HannWindow", hann_window},
    {"MelWeightMatrix", mel_weight_matrix, "Its inputs must be constants."},
    {"STFT", stft, kByMatrix},
};

}  // namespace
}  // namespace circlet::onnx
