#include "quantize/ranges.h"

#include "quantize/saturation.h"

namespace circlet::quantize {
namespace {

// Levels are plentiful in 16 bits, and better spent on values that the samples have not shown.
constexpr float kInt16Headroom = 2;

bool is_model_input(Value x) { return &x.graph() == &x.graph().model().main() && !x.producer(); }

// A picture's values lie on a grid. If 0 falls between two of them, as from -1 to 1, the obvious scale leaves every one
// half a step from a level. A slightly longer step halves the mean error.
Scale fitted_to_grid(Scale obvious, std::span<const float> values) {
  Scale best = obvious;
  double least = INFINITY;
  for (int stretch = 0; stretch <= 8; ++stretch) {
    const float step = obvious.step * (1 + static_cast<float>(stretch) / 512);
    const Clamp levels{static_cast<float>(INT8_MIN - obvious.zero_point),
                       static_cast<float>(INT8_MAX - obvious.zero_point)};
    double error = 0;
    for (const float x : values) error += std::pow(x - levels(std::round(x / step)) * step, 2);
    if (error >= 0.9 * least) continue;
    least = error;
    best.step = step;
  }
  return best;
}

// What a group must hold, whatever the samples have shown: masks, and all of a table.
Range required_range(const ScaleGroups::Group& group, const Masks& masks) {
  Range range;
  for (const Value x : group.members) {
    if (masks.floors.contains(x)) range.add(masks.floors.at(x));
    if (!x.producer() || !only_moves(*x.producer()) || kernel_of(*x.producer()) == IntegerKernel::Pads) continue;
    for (const Value part : x.producer()->inputs()) {
      if (is_real(part) && part.constant()) range.add(range_of(*part.constant()));
    }
  }
  return range;
}

bool is_read_by(Value x, std::initializer_list<Op> ops) {
  return std::ranges::any_of(x.uses(), [&](Use use) { return std::ranges::contains(ops, use.node->op); });
}

Range range_for(const ScaleGroups::Group& group, const Histogram& histogram, Clamp limits, DType dtype) {
  const Range seen = histogram.extremes();
  if (dtype == DType::INT16) return {seen.low * kInt16Headroom, seen.high * kInt16Headroom};
  // Inside the model, coarser steps add up over the layers. At an output, a clipped value is lost for good.
  const bool has_output = std::ranges::any_of(group.members, &Value::is_output);
  Range range = histogram.least_error_range(limits, /*caution=*/has_output ? 1 : 0.5F);
  if (has_output) range.add(seen);
  // The highest scores decide, however rare they are.
  const auto is_ranked = [](Value x) {
    return is_read_by(x, {Op::SOFTMAX, Op::LOG_SOFTMAX, Op::ARG_MAX, Op::TOPK_V2});
  };
  if (std::ranges::any_of(group.members, is_ranked)) range.add(seen.high);
  return range;
}

// The kernels' fixed-point multipliers overflow if a result's step is far finer than its operands'.
float finest_step_for(const Node& node, const std::function<float(Value)>& step_of) {
  using enum Op;
  constexpr float kLargestMultiplier = 128;
  if (kernel_of(node) == IntegerKernel::Weighted) {
    const LayerInputs layer = layer_inputs(node.op).value();
    return step_of(node.input(layer.data)) * step_of(node.input(layer.weights)) / kLargestMultiplier;
  }
  if (node.op == MUL || node.op == BATCH_MATMUL)
    return step_of(node.input(0)) * step_of(node.input(1)) / kLargestMultiplier;
  if (node.op == ADD || node.op == SUB)
    return std::max(step_of(node.input(0)), step_of(node.input(1))) / kLargestMultiplier;
  constexpr Op kLinear[] = {MEAN, SUM, LEAKY_RELU, PRELU, ABS, NEG};
  return std::ranges::contains(kLinear, node.op) ? step_of(node.input(0)) / kLargestMultiplier : 0;
}

}  // namespace

Scale Scale::covering(Range range, DType dtype) {
  // Any scale holds a tensor of zeros.
  if (!(range.width() > 1e-30F)) range = {-1, 1};
  if (dtype == DType::INT16) return {range.peak() / INT16_MAX, 0};
  const float step = range.width() / UINT8_MAX;
  return {step, INT8_MIN + std::llround(-std::min(range.low, 0.0F) / step)};
}

Type Scale::as(DType dtype) const {
  Quantization quantization{.scales = {step}, .zero_points = {zero_point + (dtype == DType::UINT8 ? 128 : 0)}};
  if (edge_range) {
    quantization.min = {edge_range->first};
    quantization.max = {edge_range->second};
  }
  return {.dtype = dtype, .quantization = std::make_shared<Quantization>(std::move(quantization))};
}

Scale fixed_scale(const Node& node, const IntegerKernels& kernels) {
  const bool reaches_1 = node.op == Op::SOFTMAX && kernels.target().quantizes_as_one;
  if (kernels.dtype() == DType::INT16) {
    if (node.op == Op::LOG_SOFTMAX) return {16.0F / 32768, 0};
    return {1.0F / (reaches_1 ? 32767 : 32768), 0};
  }
  const QuantizationTraits traits = quantization_traits(node.op);
  return {reaches_1 ? 1.0F / 255 : traits.scale, traits.zero_point};
}

RangeCalibrator::RangeCalibrator(const ScaleGroups& groups) : groups_(groups), observed_(groups.all().size()) {
  for (const ScaleGroups::Group& group : groups.all()) {
    if (!group.fixed_by) sources_.insert_range(group.sources);
  }
}

void RangeCalibrator::observe(const Node& node, std::span<const Array> operands, std::span<const Array> results) {
  constexpr size_t kMostInputValues = 4 << 10;  // From one share of the samples.
  for_each_new_tensor(node, operands, results, [&](Value x, const Array& array) {
    if (!sources_.contains(x)) return;
    Observed& observed = observed_[groups_.index_of(x)];
    const std::span<const float> values = floats_of(array);
    observed.histogram.add(values);
    if (!is_model_input(x) || observed.input_values.size() > kMostInputValues) return;
    for (size_t i = 0; i < values.size(); i += values.size() / 512 + 1) observed.input_values.push_back(values[i]);
  });
  if (node.op != Op::SOFTMAX || !is_real(node.input(0)) || !operands[0] || node.option<float>("beta") <= 0) return;
  const std::span<const float> scores = floats_of(operands[0]);
  const auto length = static_cast<size_t>(operands[0].dims().back());
  for (size_t first = 0; first < scores.size(); first += length) {
    float& least = least_maxima_.try_emplace(&node, INFINITY).first->second;
    least = std::min(least, std::ranges::max(scores.subspan(first, length)));
  }
}

void RangeCalibrator::add(const RangeCalibrator& other) {
  for (size_t i = 0; i < observed_.size(); ++i) {
    observed_[i].histogram.add(other.observed_[i].histogram);
    observed_[i].input_values.append_range(other.observed_[i].input_values);
  }
  for (const auto& [softmax, maximum] : other.least_maxima_) {
    float& least = least_maxima_.try_emplace(softmax, INFINITY).first->second;
    least = std::min(least, maximum);
  }
}

void RangeCalibrator::carry_in(Parcel& parcel, std::span<const Node* const> nodes) {
  parcel.carry(observed_);
  parcel.carry_entries(least_maxima_, nodes);
}

void RangeCalibrator::adopt(const Profiles& recorded) {
  has_only_extremes_ = true;
  for (const Value x : sources_) {
    const Range range = recorded.at(x).range;
    observed_[groups_.index_of(x)].histogram.add(std::array{range.low, range.high});
  }
}

std::vector<Scale> RangeCalibrator::scales(Model& model, const IntegerKernels& kernels, const Selection& selection,
                                           const Masks& masks, const Floors& floors) const {
  const DType dtype = kernels.dtype();
  const Limits all_limits = saturation_limits(model, dtype, floors, least_maxima_);
  std::vector<Scale> scales;
  for (const ScaleGroups::Group& group : groups_.all()) {
    if (group.fixed_by) {
      scales.push_back(fixed_scale(*group.fixed_by, kernels));
      continue;
    }
    Clamp limits{INFINITY, -INFINITY};
    for (const Value x : group.sources) {
      const Clamp own = all_limits.contains(x) ? all_limits.at(x) : Clamp();
      limits = {std::min(limits.low, own.low), std::max(limits.high, own.high)};
    }
    const Observed& observed = observed_[scales.size()];
    const bool has_input = std::ranges::any_of(group.members, is_model_input);
    Range range = observed.histogram.extremes();
    if (range.is_empty())
      range = {0, 0};
    else if (!has_only_extremes_ && !has_input)
      range = range_for(group, observed.histogram, limits, dtype);
    range.add(required_range(group, masks));
    const Scale scale = Scale::covering({limits(range.low), limits(range.high)}, dtype);
    scales.push_back(has_input && dtype != DType::INT16 ? fitted_to_grid(scale, observed.input_values) : scale);
    const Range seen = observed.histogram.extremes();
    const bool is_edge = has_input || std::ranges::any_of(group.members, &Value::is_output);
    if (dtype == DType::INT16 && is_edge && !seen.is_empty())
      scales.back().edge_range = {limits(seen.low), limits(seen.high)};
  }

  const auto step_of = [&](Value x) {
    return x.constant() ? Scale::covering(range_of(*x.constant()), dtype).step : scales[groups_.index_of(x)].step;
  };
  for (const Node* node : nodes_in_order(model)) {
    if (!selection.forms.contains(node) || shares_scale(*node)) continue;
    Scale& scale = scales[groups_.index_of(node->output())];
    scale.step = std::max(scale.step, finest_step_for(*node, step_of));
  }
  return scales;
}

}  // namespace circlet::quantize
