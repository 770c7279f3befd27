// Resize and Upsample.
//
// ONNX has many ways to map an output index to a position in the input. Doubling [a, b] reads at 0, 0.5, 1, 1.5 if it
// is `asymmetric`, and at -0.25, 0.25, 0.75, 1.25 with `half_pixel`. Circle's two resizes know only a few of them, and
// serve where they read the same places as ONNX does. Anything else is done one axis at a time: compute the positions,
// GATHER their neighbours, and weigh those. With fixed sizes the indices and weights fold into tables.
#include <algorithm>
#include <cmath>

#include "formats/onnx/lowerings/sampling.h"

namespace circlet::onnx {
namespace {

// One axis that changes. The values are float scalars.
struct Stretch {
  int64_t axis;
  Size input, output;
  Value scale;
  bool is_exact;     // Whether `scale` is output / input, which it is not if the output size was rounded.
  Value start, end;  // Of the region, for tf_crop_and_resize.
  // Then `scale` is only the nearest float32 to output / input.
  bool has_given_size = false;
};

struct Method {
  std::string mode;
  std::string coordinates;  // `coordinate_transformation_mode`.
  std::string rounding;     // `nearest_mode`. Empty before opset 11.
  bool antialias, excludes_outside;
  float cubic_coefficient, extrapolation;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
};

Method method_of(Lowering& g) {
  const bool is_old = g.op_type() == "Upsample" || g.opset() < 11;
  const std::string mode = g.text("mode", "nearest");
  if (mode != "nearest" && mode != "linear" && mode != "bilinear" && mode != "cubic")
    fail("the mode '", mode, "' is unknown");
  if (mode == "nearest" && g.text("coordinate_transformation_mode", "") == "half_pixel_symmetric" &&
      !g.text("nearest_mode", "round").starts_with("round")) {
    g.warn(
        "where a position falls exactly on a pixel, rounding noise may pick another neighbour than ONNX Runtime does");
  }
  return {.mode = mode == "bilinear" ? "linear" : mode,
          .coordinates = g.text("coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel"),
          .rounding = g.text("nearest_mode", is_old ? "" : "round_prefer_floor"),
          .antialias = g.integer("antialias", 0) != 0,
          .excludes_outside = g.integer("exclude_outside", 0) != 0,
          .cubic_coefficient = g.real("cubic_coeff_a", -0.75F),
          .extrapolation = g.real("extrapolation_value", 0)};
}

Value real(Graph& graph, const Size& size) { return cast(size_value(graph, size), DType::FLOAT32); }

// Looks through a concatenation, since PyTorch joins the constant scales of N and C to computed ones.
Value element(Value vector, int64_t index) {
  const Node* joining = vector.producer_if(Op::CONCATENATION);
  if (joining && joining->input(0).constant() && index < joining->input(0).size(0).value()) vector = joining->input(0);
  return squeeze(slice_axis(vector, 0, index, 1), {0});
}

// Empty if the input is omitted or has no elements, which is how opset 11 omits it.
Value given_list(Lowering& g, size_t index) {
  const Value list = g.optional_input(index);
  return list && product(list.shape()) != 0 ? flatten(list) : Value();
}

// floor(input * scale), in float32 as ONNX Runtime has it. An open size stays an expression if no rounding can occur.
void apply_scale(Stretch& stretch, Value scale) {
  constexpr int64_t kDenominator = 64;
  stretch.scale = scale;
  const std::optional<double> factor = scale.scalar();
  if (factor && !(*factor > 0 && *factor < INT32_MAX)) fail("the scale ", *factor, " is out of range");
  if (factor && std::trunc(*factor * kDenominator) == *factor * kDenominator) {
    const Size scaled = stretch.input * static_cast<int64_t>(*factor * kDenominator);
    stretch.output = floor_div(scaled, kDenominator);
    stretch.is_exact = stretch.output * kDenominator == scaled;
    // An expression that outgrows its limit becomes an unknown, which no tensor has yet. A run must compute that.
    const Shape before = leaves(stretch.input);
    const auto is_old = [&](const Size& leaf) { return std::ranges::contains(before, leaf); };
    if (std::ranges::all_of(leaves(stretch.output), is_old)) return;
  }
  stretch.output = as_size(floor(real(scale.graph(), stretch.input) * scale), kNotNegative);
  stretch.is_exact = factor && stretch.output.is_constant() && stretch.input.is_constant() &&
                     *factor == static_cast<float>(stretch.output.value()) / static_cast<float>(stretch.input.value());
}

// A `policy` that keeps the aspect ratio gives every axis the least or the greatest of the scales that `sizes` imply.
void apply_sizes(std::vector<Stretch>& stretches, const Shape& sizes, const std::string& policy, Graph& graph) {
  if (policy != "stretch" && policy != "not_larger" && policy != "not_smaller")
    fail("the policy '", policy, "' is unknown");
  const Op choose = policy == "not_larger" ? Op::MINIMUM : Op::MAXIMUM;
  Value common;
  for (size_t i = 0; i < sizes.size(); ++i) {
    Stretch& stretch = stretches[i];
    const Size factor = exact_div(sizes[i], stretch.input).value_or(0);
    stretch.output = sizes[i];
    stretch.scale =
        factor.is_constant() && factor != 0 ? real(graph, factor) : real(graph, sizes[i]) / real(graph, stretch.input);
    stretch.is_exact = stretch.has_given_size = policy == "stretch";
    if (!stretch.is_exact) common = common ? binary(choose, common, stretch.scale) : stretch.scale;
  }
  if (!common) return;
  for (Stretch& stretch : stretches) {
    stretch.scale = common;
    stretch.output = as_size(floor(common * real(graph, stretch.input) + 0.5), kNotNegative);
  }
}

std::vector<Stretch> stretches_of(Lowering& g, const Method& method) {
  Graph& graph = g.graph();
  const Value x = g.input(0);
  const bool has_region = g.op_type() == "Resize" && g.opset() >= 11;
  const Value scales =
      g.has("scales") ? graph.add_constant(Array::of(g.reals("scales"))) : given_list(g, has_region ? 2 : 1);
  const Value sizes = given_list(g, 3);
  const Value region = method.crops() ? given_list(g, 1) : Value();
  if (has_region) g.ignore_input(1);  // Only cropping uses the region.
  const std::string policy = g.text("keep_aspect_ratio_policy", "stretch");
  if (!scales == !sizes) fail("it needs either scales or sizes");
  const Dims axes = normalized_axes(g.integers("axes", axis_range(0, x.rank())), x.rank());
  const auto count = std::ssize(axes);
  g.conditions().equal((scales ? scales : sizes).size(0), count, "the numbers of scales or sizes and of axes");
  if (region) g.conditions().equal(region.size(0), 2 * count, "the length of `roi` and twice the number of axes");

  std::vector<Stretch> stretches;
  for (int64_t i = 0; i < count; ++i) {
    g.conditions().at_least(x.size(axes[i]), 1, Subject::axis(axes[i]));
    stretches.push_back({.axis = axes[i],
                         .input = x.size(axes[i]),
                         .is_exact = true,
                         .start = region ? element(region, i) : scalar(graph, 0),
                         .end = region ? element(region, count + i) : scalar(graph, 1)});
    if (scales) apply_scale(stretches.back(), element(scales, i));
  }
  if (sizes) apply_sizes(stretches, as_sizes(sizes, kNotNegative), policy, graph);
  std::erase_if(stretches, [](const Stretch& stretch) {
    return stretch.scale.scalar() == 1 && stretch.start.scalar() == 0 && stretch.end.scalar() == 1;
  });
  std::ranges::sort(stretches, {}, &Stretch::axis);
  return stretches;
}

// Where in the input each element of the output lies. The order of the operations decides ties, so it is ONNX
// Runtime's.
Value source_positions(const Stretch& stretch, const std::string& coordinates) {
  Graph& graph = stretch.scale.graph();
  const Value x = iota(graph, stretch.output, DType::FLOAT32);
  if (coordinates == "asymmetric") return x / stretch.scale;
  if (coordinates == "tf_half_pixel_for_nn") return (x + 0.5) / stretch.scale;
  if (coordinates == "half_pixel") return (x + 0.5) / stretch.scale - 0.5;
  const Value input = real(graph, stretch.input);
  const Value output = real(graph, stretch.output);
  if (coordinates == "pytorch_half_pixel") return select(greater(output, 1), (x + 0.5) / stretch.scale - 0.5, 0);
  if (coordinates == "half_pixel_symmetric")
    return input / 2 * (1 - output / (stretch.scale * input)) + (x + 0.5) / stretch.scale - 0.5;
  const Value last = input - 1;
  const Value steps = maximum(output - 1, 1);
  if (coordinates == "align_corners") return x * last / steps;
  if (coordinates != "tf_crop_and_resize") fail("the coordinate mode '", coordinates, "' is unknown");
  return select(greater(output, 1), stretch.start * last + x * (stretch.end - stretch.start) * last / steps,
                0.5 * (stretch.start + stretch.end) * last);
}

// Of int32 values. The numerators may have wrapped around.
struct Fractions {
  Value numerators, denominator;
};

// source_positions() without rounding, for a scale of output / input and no cropping.
Fractions exact_positions(const Stretch& stretch, const std::string& coordinates) {
  Graph& graph = stretch.scale.graph();
  const Value x = iota(graph, stretch.output);
  const Value input = size_value(graph, stretch.input);
  const Value output = size_value(graph, stretch.output);
  if (coordinates == "asymmetric") return {x * input, output};
  if (coordinates == "align_corners") return {x * (input - 1), maximum(output - 1, 1)};
  const Value centers = (2 * x + 1) * input;
  if (coordinates == "tf_half_pixel_for_nn") return {centers, 2 * output};
  if (coordinates == "pytorch_half_pixel") return {select(greater(output, 1), centers - output, 0), 2 * output};
  return {centers - output, 2 * output};
}

// The nearest integers. What is left over beyond `estimates` is small, so it is right even if the products wrap.
Value rounded(const Fractions& x, Value estimates, bool ties_go_up) {
  const Value left_over = x.numerators - estimates * x.denominator;
  const Value half = ties_go_up ? x.denominator : x.denominator - 1;
  return estimates + floor_div(2 * left_over + half, 2 * x.denominator);
}

Value clamped_indices(Value positions, const Size& size) { return cast(clamped(positions, size), DType::INT32); }

Value rounded_positions(const Stretch& stretch, const Method& method) {
  const Value x = source_positions(stretch, method.coordinates);
  const std::string& rounding = method.rounding;
  // Before opset 11 it rounds down when it enlarges, and up when it shrinks.
  if (rounding.empty()) return select(less(stretch.scale, 1), ceil(x), floor(x));
  if (rounding == "floor") return floor(x);
  if (rounding == "ceil") return ceil(x);
  const bool ties_go_up = rounding == "round_prefer_ceil";
  if (!ties_go_up && rounding != "round_prefer_floor") fail("the rounding '", rounding, "' is unknown");
  const Value whole = floor(x);
  if (stretch.has_given_size && !method.crops()) {
    const Fractions exact = exact_positions(stretch, method.coordinates);
    return rounded(exact, cast(whole, DType::INT32), ties_go_up);
  }
  // A scale such as 0.3 is itself rounded, so ONNX Runtime takes a position this near to a half for a tie.
  constexpr double kTie = 1e-6;
  return whole + cast(greater(x - whole, ties_go_up ? 0.5 - kTie : 0.5 + kTie), DType::FLOAT32);
}

Value nearest_indices(const Stretch& stretch, const Method& method) {
  return clamped_indices(rounded_positions(stretch, method), stretch.input);
}

// Whether RESIZE_NEAREST_NEIGHBOR, which reads at floor(i * (input / output)), picks the same elements.
bool nearest_agrees(const Stretch& stretch, const Method& method) {
  if (stretch.input.is_constant() && stretch.output.is_constant()) {
    const std::optional<Dims> wanted = nearest_indices(stretch, method).integers();
    const float step = static_cast<float>(stretch.input.value()) / static_cast<float>(stretch.output.value());
    for (size_t i = 0; wanted && i < wanted->size(); ++i) {
      const auto read = static_cast<int64_t>(static_cast<float>(i) * step);
      if ((*wanted)[i] != std::min(read, stretch.input.value() - 1)) return false;
    }
    if (wanted) return true;
  }
  // With open sizes only small whole scales are sure to agree. In float32, 41 * (1 / 41) is below 1.
  constexpr double kLargestSafeScale = 40;
  const std::optional<double> scale = stretch.scale.scalar();
  if (!stretch.is_exact || !scale || *scale != std::trunc(*scale) || *scale > kLargestSafeScale) return false;
  if (method.coordinates == "asymmetric") return method.rounding == "floor" || method.rounding.empty();
  if (method.coordinates == "tf_half_pixel_for_nn") return method.rounding == "floor";
  return method.coordinates.contains("half_pixel") && method.rounding.starts_with("round");
}

// Whether RESIZE_BILINEAR, which derives its scale from the two sizes, reads at the same positions.
bool bilinear_agrees(const Stretch& stretch, const Method& method) {
  if (method.antialias && !always_at_least(stretch.output, stretch.input)) return false;
  if (method.coordinates == "align_corners") return true;
  if (method.coordinates == "pytorch_half_pixel") return stretch.is_exact && always_at_least(stretch.output, 2);
  return stretch.is_exact && (method.coordinates == "asymmetric" || method.coordinates.starts_with("half_pixel"));
}

// Empty unless one of Circle's resizes does the same.
Value resize_directly(Value x, const std::vector<Stretch>& stretches, const Method& method) {
  const auto agrees = [&](const Stretch& stretch) {
    return method.mode == "nearest" ? nearest_agrees(stretch, method) : bilinear_agrees(stretch, method);
  };
  const bool has_kernel = is_float(x.dtype()) || x.type().is_quantized();
  if (!has_kernel || method.mode == "cubic" || method.crops() || x.rank() < 3 || x.rank() > 4) return {};
  const bool is_channels_first = stretches.front().axis >= 2;
  if (!is_channels_first && (stretches.front().axis == 0 || stretches.back().axis == x.rank() - 1)) return {};
  if (!std::ranges::all_of(stretches, agrees)) return {};

  // Circle resizes the middle axes of [N, H, W, C]. A tensor of rank 3 gets a height of 1.
  Shape shape = x.shape();
  for (const Stretch& stretch : stretches) shape[stretch.axis] = stretch.output;
  if (is_channels_first) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  Value image = is_channels_first ? channels_last(x) : x;
  if (x.rank() == 3) {
    image = unsqueeze(image, {1});
    shape.insert(shape.begin() + 1, 1);
  }
  const Operation operation =
      method.mode == "nearest"
          ? Operation(Op::RESIZE_NEAREST_NEIGHBOR)
          : Operation(Op::RESIZE_BILINEAR, {{"align_corners", method.coordinates == "align_corners"},
                                            {"half_pixel_centers", method.coordinates.contains("half_pixel")}});
  image = known_to_be(make(operation, {image, sizes_value(x.graph(), {shape[1], shape[2]})}), shape);
  if (x.rank() == 3) image = squeeze(image, {1});
  return is_channels_first ? channels_first(image) : image;
}

// With `antialias`, shrinking widens the filter by the same factor.
Value interpolate(Value x, const Stretch& stretch, const Method& method) {
  constexpr double kNarrowest = 1.0 / 256;
  const std::optional<double> scale = stretch.scale.scalar();
  // An output size that was rounded may equal the input's although the scale is below 1.
  const bool widens = method.antialias && !always_at_least(stretch.output, stretch.input + (stretch.is_exact ? 0 : 1));
  if (widens && !(scale >= kNarrowest)) unsupported("antialiasing needs a constant scale of at least 1/256");
  const Kernel kernel{.is_cubic = method.mode == "cubic",
                      .a = method.cubic_coefficient,
                      .narrowness = widens ? std::min(*scale, 1.0) : 1};
  std::vector<Tap> taps = taps_around(source_positions(stretch, method.coordinates), kernel);

  const bool excludes_outside = method.excludes_outside && (kernel.is_cubic || widens);
  Value total;  // Of the weights, where they need not sum to 1.
  for (Tap& tap : taps) {
    if (excludes_outside) tap.weight = select(is_within(tap.position, stretch.input), tap.weight, 0);
    if (excludes_outside || widens) total = total ? total + tap.weight : tap.weight;
  }
  Value sum;
  for (const Tap& tap : taps) {
    const Value weight = along(total ? tap.weight / total : tap.weight, stretch.axis, x.rank());
    const Value term = gather(x, clamped_indices(tap.position, stretch.input), stretch.axis) * weight;
    sum = sum ? sum + term : term;
  }
  return sum;
}

Value resized(Value x, const std::vector<Stretch>& stretches, const Method& method) {
  if (const Value direct = resize_directly(x, stretches, method)) return direct;
  if (method.mode != "nearest" && x.type().is_quantized())
    unsupported("quantized values cannot be interpolated this way");
  for (const Stretch& stretch : stretches) {
    x = method.mode == "nearest" ? gather(x, nearest_indices(stretch, method), stretch.axis)
                                 : interpolate(x, stretch, method);
  }
  if (!method.crops()) return x;
  for (const Stretch& stretch : stretches) {
    const Value is_inside = is_within(source_positions(stretch, method.coordinates), stretch.input);
    x = select(along(is_inside, stretch.axis, x.rank()), x, method.extrapolation);
  }
  return x;
}

Results resize(Lowering& g) {
  const Value x = g.input(0);
  const Method method = method_of(g);
  const std::vector<Stretch> stretches = stretches_of(g, method);
  if (stretches.empty()) return x;
  if (method.mode == "nearest" || is_float(x.dtype()) || x.type().is_quantized()) return resized(x, stretches, method);
  if (!is_integer(x.dtype()) || bit_width(x.dtype()) != 8)
    unsupported(x.dtype(), " values can be resized only in the mode `nearest`");
  g.warn("integers are interpolated in float32, so a result may differ by 1 from ONNX Runtime's");
  const Value y = resized(cast(x, DType::FLOAT32), stretches, method);
  // ONNX Runtime's plain linear kernel truncates, as the cast does. Its others round.
  const Value whole = method.mode == "linear" && !method.antialias ? y : round(y);
  return cast(clip(whole, cast(lowest_like(x), DType::FLOAT32), cast(highest_like(x), DType::FLOAT32)), x.dtype());
}

const Family kResizes{
    {"Resize", resize,
     "Of integers, only bytes are interpolated, to within 1. Shrinking with `antialias` needs a constant scale."},
    {"Upsample", resize, "Of integers, only bytes are interpolated, to within 1."},
};

}  // namespace
}  // namespace circlet::onnx
