// Fourier transforms, windows and mel filters. ONE imports no FFT, so a transform is a product with its matrix.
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
  Value matrix = matrix_of(g.graph(), transform);
  if (from_one_side) {
    x = x * mirror_counts(g.graph(), transform);
    matrix = slice_axis(matrix, 1, 0, 1);
  }
  const Shape others = sizes_between(x.shape(), 0, x.rank() - 2);
  const Size width = transform.inputs * transform.parts;
  const Value rows = reshape(x, {product(others), width});
  Value y = fully_connected(rows, reshape(matrix, {transform.outputs * matrix.size(1), width}));
  if (is_inverse) y = y / size_like(y, length);
  return move_axis(reshape(y, joined(others, {transform.outputs, matrix.size(1)})), -2, axis);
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

  Value matrix = matrix_of(g.graph(), {.length = length, .inputs = length, .parts = signal.size(2), .outputs = bins});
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

constexpr std::string_view kByMatrix = "A product with the transform's matrix, of at most 2^25 elements.";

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
