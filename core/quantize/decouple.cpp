#include "quantize/decouple.h"

#include <cfloat>

#include "passes/match.h"
#include "passes/rewriter.h"
#include "quantize/layer_shape.h"

namespace circlet::quantize {
namespace {

// Noise over signal, at the layer that reads a tensor.
constexpr double kLeastSaving = 1e-3;
// The share by which the file may grow.
constexpr double kMostGrowth = 0.06;
// A bias, and a scale and a zero point each for it and for the weights.
constexpr double kBytesPerChannel = 28;

bool is_plain_convolution(const Node* node) {
  return node && (node->op == Op::CONV_2D || node->op == Op::DEPTHWISE_CONV_2D) &&
         passes::float_constant(node->input(1)) && (!node->input(2) || passes::float_constant(node->input(2)));
}

// Whether a convolution makes `x` for so many readers, and can scale it.
bool is_scalable(Value x, size_t readers) {
  return is_plain_convolution(x.producer()) && x.producer()->activation() == Activation::NONE &&
         x.uses().size() == readers && !x.is_output();
}

// The LOGISTIC of x * sigmoid(x).
Node* sigmoid_of(const Node& product) {
  if (product.op != Op::MUL) return nullptr;
  return passes::either_order(product, [](Value x, Value gate) {
    return passes::only_made_by(gate, Op::LOGISTIC) && gate.producer()->input(0) == x ? gate.producer() : nullptr;
  });
}

// Looks past the product of a squeeze-and-excite block, and padding.
const Node* convolution_after(Value x, int most_between = 2) {
  for (const Use use : x.uses()) {
    const Node* reader = use.node;
    if (is_plain_convolution(reader)) return reader;
    const bool passes_on = reader->op == Op::PAD || (reader->op == Op::MUL && !sigmoid_of(*reader));
    if (!passes_on || most_between == 0 || !x.has_rank() || x.rank() != 4) continue;
    if (const Node* layer = convolution_after(reader->output(), most_between - 1)) return layer;
  }
  return nullptr;
}

// An operand that gets a depthwise convolution in front.
struct Site {
  double bytes() const { return kBytesPerChannel * static_cast<double>(node->input(operand).size(3).value()); }

  Node* node;
  size_t operand;
  double saving;
};

class SiteFinder {
 public:
  SiteFinder(const IntegerKernels& kernels, const Profiles& profiles) : kernels_(kernels), profiles_(profiles) {}

  std::vector<Site> sites_at(Node& node) const {
    if (node.op == Op::HARD_SWISH && is_scalable(node.input(0), 1)) return {{&node, 0, saving(node.output(), {})}};
    if (Node* sigmoid = sigmoid_of(node); sigmoid && is_scalable(sigmoid->input(0), 2))
      return {{sigmoid, 0, saving(node.output(), {})}};
    std::vector<Site> sites;
    for (const size_t i : {0, 1}) {
      if (node.op == Op::ADD && node.input(i).producer())
        sites.push_back({&node, i, saving(node.input(i), {node.input(1 - i), node.output()})});
    }
    return sites;
  }

 private:
  // From giving `x` its own gains, in place of those that also suit `tied`, or of none if that is empty.
  double saving(Value x, const std::vector<Value>& tied) const {
    const Node* layer = convolution_after(x);
    if (!layer) return 0;
    const LayerShape shape(*layer);
    const auto is_profiled = [&](Value y) {
      const auto found = profiles_.find(y);
      return found != profiles_.end() && found->second.is_finite && y.has_rank() && y.rank() == 4 &&
             y.size(3) == shape.input_channels() && std::ssize(found->second.channels) == shape.input_channels();
    };
    if (!is_profiled(x) || !std::ranges::all_of(tied, is_profiled) || !has_scale_for_each_channel(*layer)) return 0;

    const Array weights = layer->input(1).constant()->load();
    const std::span<const float> values = floats_of(weights);
    std::vector<double> squared_weights(shape.input_channels());
    shape.for_each_weight(
        [&](ptrdiff_t index, ptrdiff_t, ptrdiff_t input) { squared_weights[input] += values[index] * values[index]; });

    const Profile& profile = profiles_.at(x);
    const double step = profile.range.width() / UINT8_MAX;
    double signal = 0;
    double saved = 0;
    for (size_t i = 0; i < squared_weights.size(); ++i) {
      const double own_gain = room_of(x, i);
      double tied_gain = tied.empty() ? 1 : own_gain;
      for (const Value y : tied) tied_gain = std::min(tied_gain, room_of(y, i));
      const double variance = profile.channels[i].values.variance(profile.rows);
      // Rounding takes no more from a channel than it holds.
      const auto noise_at = [&](double gain) { return std::min(step * step / (12 * gain * gain), variance); };
      signal += squared_weights[i] * variance;
      saved += squared_weights[i] * (noise_at(tied_gain) - noise_at(own_gain));
    }
    return signal > 0 ? saved / signal : 0;
  }

  // With one scale for all its weights, a layer could not undo the gains accurately.
  bool has_scale_for_each_channel(const Node& layer) const {
    const auto form = kernels_.form_for(layer);
    return form && form->per_channel && form->dtype != DType::INT16;
  }

  // How many times the channel fits into the tensor's range.
  double room_of(Value x, size_t channel) const {
    const Profile& profile = profiles_.at(x);
    return std::max(profile.range.width() / std::max(profile.likely_range(channel).width(), FLT_MIN), 1.0F);
  }

  const IntegerKernels& kernels_;
  const Profiles& profiles_;
};

// About how many bytes the layers take once they are quantized.
double bytes_of_layers(std::span<Node* const> nodes) {
  double bytes = 0;
  for (const Node* node : nodes) {
    if (kernel_of(*node) != IntegerKernel::Weighted || !passes::float_constant(node->input(1))) continue;
    const LayerShape shape(*node);
    bytes += static_cast<double>(shape.outputs) * (static_cast<double>(shape.taps * shape.inputs) + kBytesPerChannel);
  }
  return bytes;
}

Value for_each_channel(Value x, float factor, float shift = 0, Activation activation = Activation::NONE) {
  const int64_t channels = x.size(3).value();
  const Operation depthwise(Op::DEPTHWISE_CONV_2D,
                            {{"padding", Padding::VALID}, {"stride_w", 1}, {"stride_h", 1}, {"depth_multiplier", 1}});
  return make(passes::with_activation(depthwise, activation),
              {x, filled(x.graph(), {1, 1, 1, channels}, factor), filled(x.graph(), {channels}, shift)});
}

// HARD_SWISH(x) = u * RELU6(6 u + 3), where u = x / 6.
void open_hard_swish(Node& node) {
  const Value u = node.input(0);
  const auto product = [&](const Node&) -> passes::Rewrite { return u * for_each_channel(u, 6, 3, Activation::RELU6); };
  Counts firings;
  if (!passes::Rewriter(node.graph(), firings, {}).apply(node, "open_hard_swish", product))
    bug("a HARD_SWISH cannot be written as a product");
  Node& layer = *u.producer();
  for (const size_t i : {1, 2}) {
    if (!layer.input(i)) continue;
    const Constant sixth = layer.input(i).constant()->scaled(0, Array::of(std::vector{1.0F / 6}));
    layer.graph().set_node_input(layer, i, layer.graph().add_constant(sixth.load()));
  }
  u.tensor().origin = {};
}

void decouple(const Site& site, Floors& floors) {
  Node& node = *site.node;
  const Value x = node.input(site.operand);
  if (node.op == Op::HARD_SWISH) {
    floors[x] = kHardSwishFloor / 6;
    return open_hard_swish(node);
  }
  if (node.op == Op::LOGISTIC) floors[x] = swish_floor(/*has_16_bits=*/false);
  node.graph().build_at(node.origin, node.position);
  node.graph().set_node_input(node, site.operand, for_each_channel(x, 1));
}

}  // namespace

Decoupling decouple_channels(Model& model, const IntegerKernels& kernels, const Profiles& profiles) {
  const SiteFinder finder(kernels, profiles);
  const std::vector<Node*> nodes = nodes_in_order(model);
  std::vector<Site> sites;
  for (Node* node : nodes) sites.append_range(finder.sites_at(*node));
  std::erase_if(sites, [](const Site& site) { return site.saving < kLeastSaving; });
  std::ranges::stable_sort(sites, std::greater(), [](const Site& site) { return site.saving / site.bytes(); });

  Decoupling result;
  // Even the smallest model can afford a few.
  constexpr double kLeastBytes = 1024;
  double bytes_left = std::max(kMostGrowth * bytes_of_layers(nodes), kLeastBytes);
  for (const Site& site : sites) {
    if (site.bytes() > bytes_left) continue;
    bytes_left -= site.bytes();
    decouple(site, result.floors);
    result.has_changed_model = true;
  }
  return result;
}

}  // namespace circlet::quantize
