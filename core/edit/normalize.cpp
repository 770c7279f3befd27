// Making an input take raw values: x becomes (x - mean) * (1 / deviation), for each channel.
//
// The optimizer moves the factor into the first layer's weights. The mean follows only if that layer pads nothing: its
// border would otherwise be raw zeros, where the source has normalized ones.
#include <algorithm>
#include <cmath>

#include "builder/math.h"
#include "edit/numbers.h"
#include "edit/steps.h"
#include "formats/shape_request.h"
#include "ops/traits.h"

namespace circlet {
namespace edits {
namespace {

using Normalized = InterfaceChange::Normalized;

// By the position of the input. A list with a name wins over one without.
std::map<size_t, std::vector<float>> lists_by_input(const Model& model, const ByName<Numbers>& given,
                                                    std::string_view what) {
  std::map<size_t, std::vector<float>> lists;
  for (const auto& [name, list] : given) {
    const std::vector<float> numbers = array_of(list).to_vector<float>();
    if (!std::ranges::all_of(numbers, [](float x) { return std::isfinite(x); }) || numbers.empty())
      misuse("the ", what, " must be finite numbers, and not '", list.text, "'");
    if (!name.empty()) {
      lists[find_tensor(name, port_names(model, Side::Input), "input")] = numbers;
      continue;
    }
    const std::vector<size_t> pictures = likely_pictures(model.main());
    if (pictures.empty()) fail("a ", what, " is given, but no input holds real numbers");
    for (const size_t position : pictures) lists.try_emplace(position, numbers);
  }
  return lists;
}

// Counted from the end.
int64_t axis_of_channels(Value input, int64_t channels, Format format) {
  if (channels == 1) return -1;
  if (!input.has_rank()) fail("the rank of input '", input.name(), "' is not known, so neither are its channels");
  const int64_t rank = input.rank();
  const int64_t first = rank == 3 && input.size(0) == channels ? 0 : 1;
  Dims fitting;
  for (const int64_t axis : {first, rank - 1}) {
    if (axis >= 0 && axis < rank && input.size(axis) == channels) fitting.push_back(axis);
  }
  if (fitting.empty()) {
    fail("the mean and deviation of input '", input.name(), "' have ", channels, " numbers, but its shape ",
         input.shape(), " does not have ", channels, " channels");
  }
  const std::optional<int64_t> convolved = rank == 4 ? channel_axis(input) : std::nullopt;
  if (convolved && std::ranges::contains(fitting, *convolved)) return *convolved - rank;
  return (format == Format::Onnx ? fitting.front() : fitting.back()) - rank;
}

Normalized normalization(Value input, std::vector<float> mean, std::vector<float> deviation, Format format) {
  const size_t channels = std::max(mean.size(), deviation.size());
  if (mean.size() != deviation.size() && std::min(mean.size(), deviation.size()) > 1)
    misuse("the mean of input '", input.name(), "' has ", mean.size(), " numbers, and its deviation ",
           deviation.size());
  if (!std::ranges::all_of(deviation, [](float x) { return std::isnormal(x); }))
    misuse("the deviation of input '", input.name(), "' is divided by, so it cannot be 0");
  mean.resize(channels, float{mean[0]});
  deviation.resize(channels, float{deviation[0]});
  return {axis_of_channels(input, static_cast<int64_t>(channels), format), std::move(mean), std::move(deviation)};
}

Value normalized(Value x, const Normalized& change) {
  const auto constant = [&](const std::vector<float>& numbers) {
    return x.graph().add_constant(Array::of(numbers, change.dims()));
  };
  std::vector<float> factors = change.deviation;
  for (float& factor : factors) factor = 1 / factor;
  if (std::ranges::any_of(change.mean, [](float mean) { return mean != 0; })) x = x - constant(change.mean);
  if (std::ranges::any_of(factors, [](float factor) { return factor != 1; })) x = x * constant(factors);
  return x;
}

void normalize(Model& model, size_t position, const Normalized& change) {
  Graph& graph = model.main();
  const Value old = graph.inputs()[position];
  if (!holds_reals(old.type()) || old.type().is_per_axis() || old.tensor().is_variable)
    unsupported("the input '", old.name(), "' is ", old.dtype(), ", and cannot take a mean and a deviation");
  const Type type = old.type().is_quantized() ? Type{DType::FLOAT32, old.type().shape} : old.type();
  const Value x = normalized(cast(replace_input(graph, position, type), DType::FLOAT32), change);
  for (const Use use : std::vector(old.uses().begin(), old.uses().end())) {
    const bool widens = use.node->op == Op::CAST || use.node->op == Op::DEQUANTIZE;
    if (widens && is_float(old.dtype()) && use.node->output().dtype() == DType::FLOAT32)
      graph.redirect(use.node->output(), x);
  }
  graph.redirect(old, old.type().is_quantized() ? converted(x, old.type()) : cast(x, old.dtype()));

  if (old.type().is_quantized())
    model.interface_changes.push_back({Side::Input, position, InterfaceChange::Reencoded{old.type(), type}});
  model.interface_changes.push_back({Side::Input, position, change});
  model.report(Severity::Note, {},
               cat("input '", old.name(), "' takes raw values, and the model computes (x - ", change.mean, ") / ",
                   change.deviation));
}

}  // namespace

std::vector<size_t> likely_pictures(const Graph& graph) {
  std::vector<size_t> reals;
  std::vector<size_t> pictures;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Value input = graph.inputs()[i];
    if (!holds_reals(input.type())) continue;
    reals.push_back(i);
    if (input.has_rank() && input.rank() >= 4) pictures.push_back(i);
  }
  return pictures.empty() ? reals : pictures;
}

void normalize_inputs(Model& model, const ByName<Numbers>& means, const ByName<Numbers>& deviations) {
  if (means.empty() && deviations.empty()) return;
  auto mean = lists_by_input(model, means, "mean");
  auto deviation = lists_by_input(model, deviations, "deviation");
  for (const auto& [position, list] : deviation) mean.try_emplace(position, std::vector{0.0F});
  for (const auto& [position, list] : mean) {
    const std::vector<float>& divisors = deviation.try_emplace(position, std::vector{1.0F}).first->second;
    normalize(model, position, normalization(model.main().inputs()[position], list, divisors, model.format));
  }
  model.main().erase_dead_nodes();
}

}  // namespace edits

std::optional<int64_t> channel_axis(Value image) {
  constexpr size_t kMostTensors = 32;
  std::vector<std::pair<Value, Permutation>> reached{{image, identity_permutation(4)}};
  for (size_t next = 0; next < std::min(reached.size(), kMostTensors); ++next) {
    const auto [x, order] = reached[next];
    for (const auto [node, index] : x.uses()) {
      using enum Op;
      const bool has_window =
          std::ranges::contains(std::array{CONV_2D, DEPTHWISE_CONV_2D, MAX_POOL_2D, AVERAGE_POOL_2D}, node->op);
      if (has_window && index == 0) return order.back();
      if (node->outputs().empty() || !node->output().has_rank() || node->output().rank() != 4) continue;
      const std::optional<Dims> permutation = node->op == TRANSPOSE ? node->input(1).integers() : std::nullopt;
      if (permutation && is_permutation(*permutation))
        reached.emplace_back(node->output(), compose(order, *permutation));
      else if (axis_effect(node->op) <= AxisEffect::Elementwise)
        reached.emplace_back(node->output(), order);
    }
  }
  return std::nullopt;
}

}  // namespace circlet
