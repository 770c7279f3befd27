#include "formats/onnx/lowerings/window.h"

#include <algorithm>

namespace circlet::onnx {
namespace {

constexpr int64_t kLargestStep = 1 << 24;

Dims checked(Dims values, std::string_view name, size_t count, int64_t least) {
  if (values.size() != count) fail("`", name, "` has ", values.size(), " values, not ", count);
  if (std::ranges::any_of(values, [&](int64_t value) { return value < least || value > kLargestStep; }))
    fail("`", name, "` is out of range: ", values);
  return values;
}

// Absent, it is `least` on every axis.
Dims attribute(Lowering& g, std::string_view name, size_t count, int64_t least) {
  const Dims given = g.integers(name);
  return given.empty() ? Dims(count, least) : checked(given, name, count, least);
}

// What SAME adds on both sides together.
Size same_padding(const Slide& slide) {
  return max((ceil_div(slide.input, slide.stride) - 1) * slide.stride + slide.extent() - slide.input, 0);
}

bool is_valid(const Slide& slide) {
  return slide.before == 0 && slide.output == floor_div(slide.input - slide.extent(), slide.stride) + 1;
}

bool is_same(const Slide& slide) {
  return slide.output == ceil_div(slide.input, slide.stride) && slide.before == floor_div(same_padding(slide), 2);
}

}  // namespace

Size Slide::overhang() const { return max((output - 1) * stride + extent() - before - input, 0); }

Window declared_window(Lowering& g, const Shape& spatial, const Dims& kernel) {
  const size_t count = spatial.size();
  checked(kernel, "kernel_shape", count, /*least=*/1);
  const Dims strides = attribute(g, "strides", count, /*least=*/1);
  const Dims dilations = attribute(g, "dilations", count, /*least=*/1);
  const Dims pads = auto_pad(g) == "NOTSET" ? attribute(g, "pads", 2 * count, /*least=*/0) : Dims(2 * count, 0);
  g.ignore({"pads"});  // `auto_pad` overrides them.
  Window window;
  for (size_t i = 0; i < count; ++i) {
    window.push_back({.kernel = kernel[i],
                      .stride = strides[i],
                      .dilation = dilations[i],
                      .input = spatial[i],
                      .output = 0,
                      .before = pads[i],
                      .after = pads[count + i]});
  }
  return window;
}

Window sliding_window(Lowering& g, const Shape& spatial, const Dims& kernel) {
  Window window = declared_window(g, spatial, kernel);
  const std::string mode = auto_pad(g);
  const bool rounds_up = g.integer("ceil_mode", 0) != 0;
  for (Slide& slide : window) {
    if (mode.starts_with("SAME")) {
      const Size total = same_padding(slide);
      slide.before = mode == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
      slide.after = total - slide.before;
      slide.output = ceil_div(slide.input, slide.stride);
      continue;
    }
    const Size room = slide.input + slide.before + slide.after - slide.extent();
    if (!rounds_up) {
      g.conditions().at_least(room + slide.extent(), slide.extent(), "the padded input and the window");
      slide.output = floor_div(room, slide.stride) + 1;
      continue;
    }
    // No window may start in the padding after the input.
    slide.output = ceil_div(min(room + slide.stride, slide.input + slide.before), slide.stride);
    g.conditions().at_least(slide.output, 1, "the number of windows");
  }
  return window;
}

std::string auto_pad(Lowering& g) {
  const std::string mode = g.text("auto_pad", "");
  if (mode.empty()) return "NOTSET";
  if (mode != "NOTSET" && mode != "VALID" && mode != "SAME_UPPER" && mode != "SAME_LOWER")
    fail("`auto_pad` is '", mode, "', which is unknown");
  return mode;
}

Shape spatial_sizes(Value x) {
  if (x.rank() < 3) fail("the shape ", x.shape(), " has no spatial axis");
  return sizes_between(x.shape(), 2, x.rank());
}

Shape output_sizes(const Window& window) {
  Shape sizes;
  for (const Slide& slide : window) sizes.push_back(slide.output);
  return sizes;
}

std::optional<Padding> padding_mode(const Window& window) {
  if (std::ranges::all_of(window, is_valid)) return Padding::VALID;
  if (std::ranges::all_of(window, is_same)) return Padding::SAME;
  return std::nullopt;
}

Value pad_for(Value x, Window& window, Value fill) {
  Shape before(x.rank());
  Shape after(x.rank());
  for (size_t i = 0; i < window.size(); ++i) {
    Slide& slide = window[i];
    // A fixed amount is simpler than the exact one, and does as well if it gives as many windows.
    const auto suits = [&](const Size& amount) {
      return floor_div(slide.input + slide.before + amount - slide.extent(), slide.stride) + 1 == slide.output;
    };
    before[i + 1] = slide.before;
    const Size rounded_up = slide.after + slide.stride - 1;  // What `ceil_mode` amounts to.
    if (suits(slide.after))
      after[i + 1] = slide.after;
    else if (suits(rounded_up))
      after[i + 1] = rounded_up;
    else
      after[i + 1] = slide.overhang();
    slide.input = slide.input + before[i + 1] + after[i + 1];
    slide.before = slide.after = 0;
  }
  return pad(x, before, after, fill);
}

}  // namespace circlet::onnx
