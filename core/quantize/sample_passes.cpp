#include "quantize/sample_passes.h"

namespace circlet::quantize {
namespace {

bool is_selected_layer(const Node& node, const Selection& selection) {
  return kernel_of(node) == IntegerKernel::Weighted && selection.forms.contains(&node);
}

struct FoundProfiles {
  void add(const FoundProfiles& other) {
    for (const auto& [x, profile] : other.profiles) profiles[x].add(profile);
  }
  void carry_in(Parcel& parcel) { parcel.carry_entries(profiles, tensors); }

  std::span<const Value> tensors;
  Profiles profiles;
};

// All that a run can give values to.
std::vector<Value> tensors_in_order(Model& model) {
  std::vector<Value> tensors;
  for (Graph* graph : model.live_graphs()) {
    for (Tensor& tensor : graph->all_tensors()) tensors.emplace_back(&tensor);
  }
  return tensors;
}

}  // namespace

// Longer blocks and more rows round better, so a small model gets more of both.
Observations::Observations(Model& model, const Selection& selection, const ScaleGroups& groups, size_t samples)
    : ranges(groups), selection_(selection), nodes_(nodes_in_order(model)) {
  constexpr int64_t kMostFloats = 12 << 20;
  constexpr int64_t kMostMultiplyAdds = 20'000'000'000;
  std::map<WeightsKey, const Node*> layers;
  int64_t features = 1;
  for (const Node* node : nodes_) {
    if (!is_selected_layer(*node, selection) || selection.forms.at(node).weights_dtype == DType::INT16) continue;
    if (!layers.emplace(weights_key(*node), node).second) continue;
    keys_.push_back(weights_key(*node));
    if (const LayerShape shape(*node); !shape.is_depthwise) features += shape.groups * features_per_row(*node, shape);
  }
  const int64_t longest_block = std::clamp<int64_t>(kMostFloats / features, 16, 512);
  for (const auto& [key, layer] : layers) moments.try_emplace(key, *layer, static_cast<ptrdiff_t>(longest_block));
  const int64_t rows = std::clamp<int64_t>(kMostMultiplyAdds / (features * longest_block), 1024, 8192);
  rows_per_sample_ = static_cast<ptrdiff_t>(rows / std::max<size_t>(samples, 1) + 1);
}

void Observations::observe(const Node& node, std::span<const Array> operands, std::span<const Array> results,
                           std::minstd_rand& random) {
  ranges.observe(node, operands, results);
  if (!is_selected_layer(node, selection_)) return;
  const Array& data = operands[layer_inputs(node.op).value().data];
  if (const auto found = moments.find(weights_key(node)); found != moments.end() && data)
    found->second.add(node, data, rows_per_sample_, random);
}

void Observations::add(const Observations& other) {
  ranges.add(other.ranges);
  for (const WeightsKey& key : keys_) moments.at(key).add(other.moments.at(key));
}

void Observations::carry_in(Parcel& parcel) {
  ranges.carry_in(parcel, nodes_);
  for (const WeightsKey& key : keys_) parcel.carry(moments.at(key));
}

Task<Profiles> SamplePasses::profile(const SampleSet& set) {
  Executor executor(model_);
  const std::vector<Value> tensors = tensors_in_order(model_);
  const auto blank = [&] { return FoundProfiles{.tensors = tensors}; };
  const auto run_share = [&](FoundProfiles& found, const SampleSet& share) {
    run(executor, share, [&](const Node& node, std::span<const Array> operands, std::span<const Array> results) {
      for_each_new_tensor(node, operands, results, [&](Value x, const Array& array) { found.profiles[x].add(array); });
    });
  };
  co_return (co_await crew_.gather(set, blank, run_share)).profiles;
}

Task<Observations> SamplePasses::observe(const SampleSet& set, const Selection& selection, const ScaleGroups& groups) {
  Executor executor(model_);
  const auto blank = [&] { return Observations(model_, selection, groups, set.size()); };
  const auto run_share = [&](Observations& found, const SampleSet& share) {
    std::minstd_rand random(share.empty() ? 1 : share.front() + 1);
    run(executor, share, [&](const Node& node, std::span<const Array> operands, std::span<const Array> results) {
      found.observe(node, operands, results, random);
    });
  };
  crew_.announce_last_pass();
  co_return co_await crew_.gather(set, blank, run_share);
}

void SamplePasses::run_one(size_t sample, const RunHooks::Observer& observe) {
  Executor executor(model_);
  samples_.run(executor, sample, {.observe = observe});
  meter_.tick();
}

void SamplePasses::run(Executor& executor, const SampleSet& share, const RunHooks::Observer& observe) {
  for (const size_t sample : share) {
    samples_.run(executor, sample, {.observe = observe});
    meter_.tick(crew_.size());
  }
}

}  // namespace circlet::quantize
