// Normalizations that are spelled out in MEAN and arithmetic. These rules find the normalization itself; a scale and
// a shift that follow are taken in by scale_shift.cpp.
#include <algorithm>

#include "passes/algebra.h"

namespace circlet::passes {
namespace {

struct Mean {
  Value of;
  Dims axes;
  bool operator==(const Mean&) const = default;
};

std::optional<Mean> mean_of(Value value) {
  const Node* node = made_by(value, Op::MEAN);
  if (!node || !node->option<bool>("keep_dims") || !is_float32(value) || !node->input(0).has_rank())
    return std::nullopt;
  const auto axes = axes_of(node->input(1), node->input(0).rank());
  return axes ? std::optional(Mean{node->input(0), *axes}) : std::nullopt;
}

// The mean in x - mean(x), where `op` is the subtraction.
std::optional<Mean> centering_of(Value value, Op op = Op::SUB) {
  const Node* node = made_by(value, op);
  const auto mean = node ? mean_of(node->input(1)) : std::nullopt;
  return mean && mean->of == node->input(0) ? mean : std::nullopt;
}

// sqrt(mean(squares) + epsilon)
struct Deviation {
  Mean squares;
  double epsilon;

  // The mean about which the squares are taken, if this is a standard deviation.
  std::optional<Mean> centre() const {
    auto mean = centering_of(squares.of, Op::SQUARED_DIFFERENCE);
    if (!mean) mean = centering_of(squared(squares.of));
    return mean && mean->axes == squares.axes ? mean : std::nullopt;
  }
};

// x + epsilon
struct PlusEpsilon {
  Value x;
  double epsilon;
};

std::optional<PlusEpsilon> with_epsilon(Value value) {
  const Node* sum = made_by(value, Op::ADD);
  if (!sum) return std::nullopt;
  return either_order(*sum, [&](Value x, Value number) -> std::optional<PlusEpsilon> {
    const auto epsilon = float_scalar(number);
    return epsilon > 0 && same_shape(x, value) ? std::optional(PlusEpsilon{x, *epsilon}) : std::nullopt;
  });
}

// The `x` of x to the power of 0.5 or -0.5.
Value under_root(Value value, double exponent) {
  if (const Node* root = made_by(value, exponent > 0 ? Op::SQRT : Op::RSQRT)) return root->input(0);
  const Node* power = made_by(value, Op::POW);
  return power && float_scalar(power->input(1)) == exponent && same_shape(power->input(0), value) ? power->input(0)
                                                                                                  : Value();
}

// `value` as a deviation if `exponent` is 0.5, or as its inverse if that is -0.5.
std::optional<Deviation> deviation_of(Value value, double exponent) {
  if (const auto inside = with_epsilon(under_root(value, exponent))) {
    const auto squares = mean_of(inside->x);
    return squares ? std::optional(Deviation{*squares, inside->epsilon}) : std::nullopt;
  }
  // sqrt(v) + e and sqrt(v + e^2) differ by less than e, which for so small an e is below the rounding of a deviation.
  constexpr double kNegligible = 1.1e-8;
  const auto outside = exponent > 0 ? with_epsilon(value) : std::nullopt;
  if (!outside || outside->epsilon >= kNegligible) return std::nullopt;
  const auto squares = mean_of(under_root(outside->x, 0.5));
  if (!squares) return std::nullopt;
  return Deviation{.squares = *squares, .epsilon = std::max(outside->epsilon * outside->epsilon, 1e-30)};
}

// Removes a division by a deviation from the product.
std::optional<Deviation> take_deviation(Product& product) {
  for (const double exponent : {-0.5, 0.5}) {
    std::vector<Value>& values = exponent < 0 ? product.factors : product.divisors;
    for (auto value = values.begin(); value != values.end(); ++value) {
      if (const auto deviation = deviation_of(*value, exponent)) {
        values.erase(value);
        return deviation;
      }
    }
  }
  return std::nullopt;
}

// (x - mean) / deviation * rest + shift
struct Normalization {
  Mean mean;
  double epsilon;
  Product rest;
  Value shift;

  Value finish(Value normalized, const Node& root) const {
    const Value scaled = rest.times(normalized);
    return activate(shift ? scaled + shift : scaled, root.activation());
  }
};

// (x - mean) / deviation, among the factors of a product.
std::optional<Normalization> centered_form(const Node& node) {
  Product product = product_of(node);
  const auto deviation = take_deviation(product);
  const auto mean = deviation ? deviation->centre() : std::nullopt;
  if (!mean) return std::nullopt;
  const auto centered = std::ranges::find(product.factors, mean, [](Value factor) { return centering_of(factor); });
  if (centered == product.factors.end()) return std::nullopt;
  product.factors.erase(centered);
  return Normalization{.mean = *mean, .epsilon = deviation->epsilon, .rest = product};
}

// TensorFlow's x * s + (beta - mean * s), with s = gamma / deviation.
std::optional<Normalization> folded_form(const Node& node) {
  return either_order(node, [](Value left, Value right) -> std::optional<Normalization> {
    const Node* scaled = made_by(left, Op::MUL);
    const Node* offset = made_by(right, Op::SUB);
    const Node* scaled_mean = offset ? made_by(offset->input(1), Op::MUL) : nullptr;
    if (!scaled || !scaled_mean) return std::nullopt;
    return either_order(*scaled_mean, [&](Value average, Value scale) -> std::optional<Normalization> {
      const auto mean = mean_of(average);
      if (!mean || !either_order(*scaled, [&](Value a, Value b) { return a == mean->of && b == scale; }))
        return std::nullopt;
      Product product = product_of(scale);
      const auto deviation = take_deviation(product);
      if (!deviation || deviation->centre() != mean) return std::nullopt;
      return Normalization{.mean = *mean, .epsilon = deviation->epsilon, .rest = product, .shift = offset->input(0)};
    });
  });
}

std::optional<Normalization> normalization_at(const Node& node) {
  if (!is_float32(node.output())) return std::nullopt;
  const auto found = node.op == Op::ADD ? folded_form(node) : centered_form(node);
  return found && same_shape(found->mean.of, node.output()) ? found : std::nullopt;
}

Value instance_norm(Value x, int64_t channel_axis, double epsilon) {
  const Dims channels{x.size(channel_axis).value()};
  return make({Op::INSTANCE_NORM, {{"epsilon", epsilon}}},
              {x, filled(x.graph(), channels, 1), filled(x.graph(), channels, 0)});
}

// On [N, C, L], an instance norm and a layer norm both normalize the last axis. A layer norm must stay spelled out, or
// onert cannot run it. An instance norm shows by a scale or a shift along C, or by the reshapes around it.
bool has_channel_parameters(const Normalization& norm, const Node& root) {
  std::vector<Value> parameters = norm.rest.factors;
  parameters.push_back(norm.shift);
  const Node* next = only_reader(root.output());
  if (is_reshaping(next) && is_reshaping(maker(norm.mean.of))) return true;
  if (next && (next->op == Op::MUL || next->op == Op::ADD))
    parameters.insert(parameters.end(), next->inputs().begin(), next->inputs().end());
  return std::ranges::any_of(
      parameters, [&](Value parameter) { return along_axis(parameter, norm.mean.of, 1) && parameter.rank() >= 2; });
}

// The tensor [N, C, H, W] of which `x` is the groups, as [N, G, the rest] or [N, G, C / G, H, W].
Value grouped_image(const Mean& mean) {
  const Value x = mean.of;
  const Node* grouping = maker(x);
  if (!is_reshaping(grouping) || x.rank() < 3 || mean.axes.empty() || mean.axes[0] != 2 ||
      std::ssize(mean.axes) != x.rank() - 2)
    return {};
  const Value image = grouping->input(0);
  if (image.rank() != 4 || image.size(0) != x.size(0) || !image.size(1).is_constant() || !x.size(1).is_constant() ||
      x.size(1) == 0)
    return {};
  return image.size(1).value() % x.size(1).value() == 0 ? image : Value();
}

Rewrite fuse_instance_norm(const Node& node) {
  const auto norm = normalization_at(node);
  if (!norm) return no_match;
  const auto& [x, axes] = norm->mean;
  if (x.rank() == 4 && axes == Dims{1, 2})
    return norm->finish(instance_norm(x, /*channel_axis=*/3, norm->epsilon), node);
  if (x.rank() == 4 && axes == Dims{2, 3}) {
    return norm->finish(channels_first(instance_norm(channels_last(x), /*channel_axis=*/3, norm->epsilon)), node);
  }
  if (x.rank() != 3 || axes != Dims{2} || !has_channel_parameters(*norm, node)) return no_match;
  return norm->finish(instance_norm(x, /*channel_axis=*/1, norm->epsilon), node);
}

// Normalizes the groups of `image` as [N, H * W, G, C / G], which is NHWC in memory.
Value normalized_groups(Value image, const Size& groups, double epsilon) {
  const Value x = channels_last(image);
  const Shape grouped{x.size(0), x.size(1) * x.size(2), groups, floor_div(x.size(3), groups)};
  if (!can_reshape_to(x.graph(), grouped) || !can_reshape_to(x.graph(), x.shape()))
    unsupported("a size is out of reach");
  const Value parts = reshape(x, grouped);
  const Value centered = parts - reduce(Op::MEAN, parts, {1, 3}, /*keep_dims=*/true);
  const Value variance = reduce(Op::MEAN, square(centered), {1, 3}, /*keep_dims=*/true);
  const Value normalized = centered * rsqrt(variance + epsilon);
  return channels_first(reshape(normalized, x.shape()));
}

// Exporters merge a group's channels with the pixels, which only NCHW allows. Kept apart, they need no transposes.
Rewrite fuse_spelled_group_norm(const Node& node) {
  const auto norm = normalization_at(node);
  const Value image = norm ? grouped_image(norm->mean) : Value();
  if (!image || !can_reshape_to(node.graph(), node.output().shape())) return no_match;
  const Shape& groups = node.output().shape();
  return norm->finish(reshape(normalized_groups(image, groups[1], norm->epsilon), groups), node);
}

// The same for an INSTANCE_NORM over the groups, whose scale and shift are spread over each group's channels.
Rewrite fuse_group_norm(const Node& node) {
  const bool is_nhwc = node.output().rank() == 4;
  if (!is_float32(node.output()) || (is_nhwc && permutation_of(maker(node.input(0))) != Permutation{0, 2, 3, 1}))
    return no_match;
  const Value groups = is_nhwc ? maker(node.input(0))->input(0) : node.input(0);
  const Value image = grouped_image({.of = groups, .axes = is_nhwc ? Dims{2, 3} : Dims{2}});
  if (!image || same_shape(image, groups) || !can_reshape_to(node.graph(), groups.shape())) return no_match;
  const int64_t count = groups.size(1).value();
  const int64_t channels = image.size(1).value();
  const auto spread = [&](Value parameter, const Dims& dims) {
    if (!float_constant(parameter)) unsupported("its scale or shift is computed");
    const Constant& data = *parameter.constant();
    return node.graph().add_constant(
        data.reshaped({data.count(), 1}).broadcast({count, channels / count}).reshaped(dims));
  };
  Value result;
  if (count == channels) {
    result = channels_first(
        make(node, {channels_last(image), spread(node.input(1), {count}), spread(node.input(2), {count})}));
  } else {
    const Value scaled =
        normalized_groups(image, count, node.option<float>("epsilon")) * spread(node.input(1), {channels, 1, 1});
    result = activate(scaled + spread(node.input(2), {channels, 1, 1}), node.activation());
  }
  result = reshape(result, groups.shape());
  return is_nhwc ? channels_last(result) : result;
}

// x / sqrt(mean(x^2) + epsilon) along the last axis
Rewrite fuse_rms_norm(const Node& node) {
  if (!is_float32(node.output())) return no_match;
  Product product = product_of(node);
  const auto deviation = take_deviation(product);
  const Value x = deviation ? squared(deviation->squares.of) : Value();
  if (!x || centering_of(x) || !same_shape(x, node.output())) return no_match;
  const bool is_factor = product.take(x);
  if (!is_factor) return no_match;
  if ((x.rank() != 3 && x.rank() != 4) || deviation->squares.axes != Dims{x.rank() - 1}) return no_match;
  const Value gamma = filled(x.graph(), {x.size(-1).is_constant() ? x.size(-1).value() : 1}, 1);
  return activate(product.times(make({Op::RMS_NORM, {{"epsilon", deviation->epsilon}}}, {x, gamma})),
                  node.activation());
}

}  // namespace

Rules norm_rules() {
  return {
      {.name = "fuse_group_norm",
       .description = "Rewrites a group norm on an NCHW image so that it works in NHWC",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::INSTANCE_NORM},
       .matcher = fuse_group_norm},
      {.name = "fuse_group_norm",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::MUL, Op::DIV, Op::ADD},
       .matcher = fuse_spelled_group_norm},
      {.name = "fuse_instnorm",
       .description = "A spelled-out instance norm, with its scale and shift, becomes INSTANCE_NORM",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::MUL, Op::DIV, Op::ADD},
       .matcher = fuse_instance_norm,
       .makes = "INSTANCE_NORM"},
      {.name = "fuse_rmsnorm",
       .description = "`x / sqrt(mean(x * x) + epsilon)` becomes RMS_NORM",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::MUL, Op::DIV},
       .matcher = fuse_rms_norm,
       .makes = "RMS_NORM"},
  };
}

}  // namespace circlet::passes
