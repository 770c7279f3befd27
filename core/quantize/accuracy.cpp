#include "quantize/accuracy.h"

#include "kernels/cast.h"
#include "ops/encoding.h"

namespace circlet::quantize {
namespace {

constexpr size_t kMostOutputElements = 256 << 10;
constexpr size_t kMostLayerElements = 8 << 10;

// The length of a row, if the tensor may be one or more rows of class scores. Otherwise 0.
size_t classes_in(Dims dims) {
  std::erase(dims, 1);
  return dims.empty() || dims.size() > 2 ? 0 : static_cast<size_t>(dims.back());
}

int64_t work_of(const Node& node, std::span<const Array> operands, std::span<const Array> results) {
  constexpr int64_t kPerNode = 50'000;
  constexpr int64_t kPerElement = 40;
  if (results.empty()) return kPerNode;
  int64_t depth = 0;
  if (const Value weights = node.input(1); kernel_of(node) == IntegerKernel::Weighted && weights.constant())
    depth = weights.constant()->count() / std::max<int64_t>(results[0].dims().back(), 1);
  else if (prominence(node.op) == Prominence::Layer && operands[0] && operands[0].rank() > 0)
    depth = operands[0].dims().back();
  return kPerNode + results[0].count() * (depth + kPerElement);
}

// For each source node, the node that does most of its work; of equals, the last.
std::map<const Node*, uint32_t> main_nodes(Model& model) {
  std::map<uint32_t, const Node*> by_source;
  for (const Node* node : nodes_in_order(model)) {
    if (!node->origin.main || node->outputs().empty() || node->op == Op::QUANTIZE || node->op == Op::DEQUANTIZE)
      continue;
    const Node*& best = by_source[*node->origin.main];
    if (!best || prominence(node->op) >= prominence(best->op)) best = node;
  }
  std::map<const Node*, uint32_t> sources;
  for (const auto& [source, node] : by_source) sources[node] = source;
  return sources;
}

std::vector<Sketch> sketches_of(std::span<const Array> outputs, const Model& model) {
  std::vector<Sketch> sketches;
  for (const Array& output : outputs)
    sketches.emplace_back(output, model.main().outputs()[sketches.size()].value.type(), kMostOutputElements);
  return sketches;
}

}  // namespace

Sketch::Sketch(const Array& stored, const Type& type, size_t most_elements) : dims(stored.dims()) {
  if (!can_cast(stored.dtype(), DType::FLOAT32)) return;
  const Array reals = dequantized(stored, type).load();
  const std::span<const float> all = floats_of(reals);
  // An odd stride visits every channel of the usual counts.
  const size_t stride = all.size() <= most_elements ? 1 : (all.size() / most_elements + 1) | 1;
  for (size_t i = 0; i < all.size(); i += stride) values.push_back(all[i]);
  if (!is_float(type.dtype) && !type.is_quantized()) {
    choices.assign(values.begin(), values.end());
    values.clear();
    return;
  }
  const size_t classes = classes_in(dims);
  for (size_t first = 0; classes > 0 && first < all.size(); first += classes) {
    const std::span<const float> row = all.subspan(first, classes);
    choices.push_back(std::ranges::max_element(row) - row.begin());
  }
}

void Agreement::add(const Sketch& reference, const Sketch& candidate) {
  // Where the sizes depend on the data and differ, all of it counts as wrong.
  const bool is_comparable = reference.dims == candidate.dims && reference.values.size() == candidate.values.size();
  for (size_t i = 0; i < reference.values.size(); ++i) {
    const double wanted = reference.values[i];
    if (!std::isfinite(wanted)) continue;
    const double got = is_comparable && std::isfinite(candidate.values[i]) ? candidate.values[i] : 0;
    has_new_nans = has_new_nans || (is_comparable && !std::isfinite(candidate.values[i]));
    signal += wanted * wanted;
    noise += (got - wanted) * (got - wanted);
    product += got * wanted;
    candidate_power += got * got;
  }
  choices += std::ssize(reference.choices);
  for (size_t i = 0; is_comparable && i < reference.choices.size(); ++i)
    same_choices += reference.choices[i] == candidate.choices[i] ? 1 : 0;
}

double Agreement::relative_noise() const {
  // One NaN spoils whatever is computed from the tensor, so it counts as all of the signal lost.
  if (signal > 0) return std::max(noise / signal, has_new_nans ? 1.0 : 0.0);
  return choices > 0 && noise == 0 ? 1 - static_cast<double>(same_choices) / static_cast<double>(choices) : 0;
}

Nullable<double> Agreement::snr() const {
  if (signal == 0 || relative_noise() == 0) return std::nullopt;
  return 10 * std::log10(1 / relative_noise());
}

Nullable<double> Agreement::cosine() const {
  if (signal == 0 || candidate_power == 0) return std::nullopt;
  return std::min(product / std::sqrt(signal * candidate_power), 1.0);
}

void References::add(References later) {
  if (outputs.empty()) work = later.work;
  std::ranges::move(later.outputs, std::back_inserter(outputs));
}

Task<References> references_of(Model& floats, Samples& samples, const SampleSet& set, Crew& crew, Meter& meter) {
  Executor executor(floats);
  const auto run_share = [&](References& found, const SampleSet& share) {
    const auto count_work = [&](const Node& node, std::span<const Array> operands, std::span<const Array> results) {
      if (found.outputs.empty()) found.work += work_of(node, operands, results);
    };
    for (const size_t sample : share) {
      found.outputs.push_back(sketches_of(samples.run(executor, sample, {.observe = count_work}), floats));
      meter.tick(crew.size());
    }
  };
  co_return co_await crew.gather(set, [] { return References(); }, run_share);
}

std::vector<Sketch> Examiner::run(Executor& executor, const Model& model, size_t index, const RunHooks& hooks) const {
  const std::vector<Array> outputs = samples_.run(executor, set_[index], hooks);
  meter_.tick();
  return sketches_of(outputs, model);
}

std::vector<Agreement> Examiner::outputs_of(Model& candidate, size_t sample_count) const {
  Executor executor(candidate);
  std::vector<Agreement> agreements(candidate.main().outputs().size());
  for (size_t i = 0; i < std::min(sample_count, set_.size()); ++i) {
    const std::vector<Sketch> outputs = run(executor, candidate, i);
    for (size_t k = 0; k < outputs.size(); ++k) agreements[k].add(references_.outputs[i][k], outputs[k]);
  }
  return agreements;
}

std::map<uint32_t, Agreement> Examiner::layers_of(Model& floats, Model& candidate, const Limits& limits) const {
  std::map<uint32_t, Clamp> clamps;
  for (const auto& [node, source] : main_nodes(floats)) {
    if (limits.contains(node->output())) clamps[source] = limits.at(node->output());
  }
  const auto sketch_layers = [&](Model& model, size_t index) {
    const std::map<const Node*, uint32_t> sources = main_nodes(model);
    std::map<uint32_t, Sketch> sketches;
    const auto observe = [&](const Node& node, std::span<const Array>, std::span<const Array> results) {
      if (sources.contains(&node))
        sketches.try_emplace(sources.at(&node), results[0], node.output().type(), kMostLayerElements);
    };
    Executor executor(model, RunLimits::for_one_run(model));
    run(executor, model, index, {.observe = observe});
    for (auto& [source, sketch] : sketches) {
      for (float& value : sketch.values) value = std::isfinite(value) ? clamps[source](value) : value;
    }
    return sketches;
  };
  std::map<uint32_t, Agreement> agreements;
  for (size_t i = 0; i < std::min(kSamplesForLayers, set_.size()); ++i) {
    const std::map<uint32_t, Sketch> references = sketch_layers(floats, i);
    for (auto& [source, sketch] : sketch_layers(candidate, i)) {
      const auto reference = references.find(source);
      if (reference == references.end() || element_count(reference->second.dims) != element_count(sketch.dims))
        continue;
      sketch.dims = reference->second.dims;
      sketch.choices.resize(reference->second.choices.size());
      agreements[source].add(reference->second, sketch);
    }
  }
  return agreements;
}

}  // namespace circlet::quantize
