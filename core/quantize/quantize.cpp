#include "quantize/quantize.h"

#include <numeric>

#include "quantize/calibrate.h"
#include "quantize/mixed_precision.h"
#include "quantize/prepare.h"
#include "quantize/rating.h"
#include "quantize/selection.h"

namespace circlet {
namespace quantize {
namespace {

constexpr std::string_view kKeptByUser = "it is kept in float, as asked";

KeepsFloat keeping(const LayerSet& layers) {
  return [&layers](const Node& node) { return node.origin.main && layers.contains(*node.origin.main); };
}

// A name stands for the layer that its node has been fused into.
LayerSet layers_named(Model& model, std::span<const std::string> names) {
  std::vector<std::string> known;
  for (const SourceNode& node : model.source_nodes) known.push_back(node.name);
  const std::vector<Node*> nodes = names.empty() ? std::vector<Node*>() : nodes_in_order(model);
  LayerSet layers;
  for (const std::string& name : names) {
    if (!std::ranges::contains(known, name)) {
      const std::string closest = closest_word(name, known);
      fail("there is no node '", name, "' to keep in float",
           closest.empty() ? "" : cat("; did you mean '", closest, "'?"));
    }
    bool is_left = false;
    for (const Node* node : nodes) {
      if (!node->origin.main ||
          std::ranges::none_of(node->origin.all, [&](uint32_t source) { return known[source] == name; }))
        continue;
      layers.insert(*node->origin.main);
      is_left = true;
    }
    if (!is_left)
      model.report(Severity::Note, {},
                   cat("the node '", name, "' has been optimized away, so nothing of it is kept in float"));
  }
  return layers;
}

bool looks_up_table(const Node& node) {
  return prominence(node.op) == Prominence::Movement &&
         std::ranges::none_of(node.inputs(), [](Value x) { return is_real(x) && !x.constant(); }) &&
         works_on_floats(node);
}

void require_samples(Model& model, const QuantizeOptions& options) {
  if (!options.calibration.files.empty()) return;
  if (options.min_snr) misuse("an error budget needs samples to measure the error on; give them with --calibration");
  if (!quantizes_activations(*options.quantize) || !recorded_profiles(model).empty()) return;
  std::vector<std::string> inputs;
  for (const Value x : model.main().inputs()) inputs.push_back(cat("'", x.name(), "' as ", x.type()));
  fail(*options.quantize,
       " needs calibration samples, to learn the range of each activation. Give 30 to 300 real inputs with ",
       "--calibration: a folder with a .npy or .npz file for each, or one file that stacks them. Each holds ",
       join(inputs), ". int8-weights needs no data");
}

void require_no_floats(const Target& target, const Model& model, const std::map<uint32_t, std::string>& reasons) {
  if (!target.quantizes_as_one || reasons.empty()) return;
  std::string list;
  for (const auto& [source, reason] : reasons)
    list += cat("\n  '", model.source_nodes[source].name, "' (", model.source_nodes[source].op, "): ", reason);
  unsupported("a quantized model for ", target.runtime->name,
              " can have no float operators, but these would be:", list);
}

class Quantizer {
 public:
  Quantizer(Model& model, const Target& target, const QuantizeOptions& options)
      : model_(model),
        target_(target),
        options_(options),
        samples_(model, options.calibration.files),
        meter_(options.calibration.progress, 0) {
    result_.report.scheme = options.quantize.value();
  }

  Task<Quantized> run(Crew& crew) {
    const bool calibrates = quantizes_activations(result_.report.scheme);
    std::optional<IntegerKernels> kernels;
    if (calibrates) kernels.emplace(target_, options_);
    require_samples(model_, options_);
    if (calibrates) {
      prepare_for_integers(model_);
      hold_weights(model_);
    }
    in_float_ = layers_named(model_, options_.keep_float);
    for (const uint32_t layer : in_float_) result_.float_reasons[layer] = kKeptByUser;

    const SampleSplit split = split_samples(samples_.size(), calibrates);
    result_.report.calibration_samples = split.calibration.size();
    result_.report.held_out_samples = split.held_out.size();
    const SampleSet& tests = split.held_out.empty() ? split.calibration : split.held_out;
    meter_ = Meter(options_.calibration.progress, 2 * tests.size() + calibration_runs(split.calibration.size()));
    // First, since calibrating changes the float model.
    const Examiner examiner(co_await references_of(model_, samples_, tests, crew, meter_), samples_, tests, meter_);
    if (calibrates) {
      warn_of_few_samples();
      adopt(co_await calibrate(model_, *kernels, {model_, samples_, crew, meter_}, split.calibration));
    }
    if (!tests.empty()) measure(examiner);
    if (calibrates) require_no_floats(target_, model_, result_.float_reasons);
    rate(result_.report);

    if (calibrates)
      apply_plan(*plan_, model_, keeping(in_float_));
    else
      result_.report.float_layers = quantize_weights(model_, target_, options_, keeping(in_float_));
    meter_.finish();
    co_return std::move(result_);
  }

 private:
  void warn_of_few_samples() {
    constexpr size_t kFewSamples = 10;
    if (samples_.size() == 0 || samples_.size() >= kFewSamples) return;
    model_.report(Severity::Warning, {},
                  cat("the calibration has only ", samples_.size(), samples_.size() == 1 ? " sample" : " samples",
                      ", so other inputs may exceed its ranges; 30 to 300 are usual"));
  }

  void adopt(Calibrated calibrated) {
    for (const Node* node : nodes_in_order(model_)) {
      if (node->origin.main && calibrated.float_reasons.contains(node))
        result_.float_reasons.try_emplace(*node->origin.main, calibrated.float_reasons[node]);
    }
    require_no_floats(target_, model_, result_.float_reasons);
    if (calibrated.plan.nodes.empty())
      model_.report(Severity::Warning, {}, "the model has no float operator that can be quantized");
    plan_ = std::move(calibrated.plan);
    limits_ = std::move(calibrated.limits);
  }

  std::unique_ptr<Model> variant(const LayerSet& in_float) const {
    ModelCopy copy = copy_of(model_);
    if (plan_)
      apply_plan(*plan_, copy, keeping(in_float));
    else
      quantize_weights(*copy.model, target_, options_, keeping(in_float));
    return std::move(copy.model);
  }

  // The nodes that round anything, one for each source node.
  std::vector<const Node*> rounding_nodes() const {
    std::vector<const Node*> nodes;
    if (plan_) {
      for (const IntegerNode& planned : plan_->nodes) nodes.push_back(planned.node);
    } else {
      nodes.append_range(nodes_in_order(model_));
    }
    LayerSet seen = in_float_;
    std::erase_if(nodes, [&](const Node* node) {
      const bool has_weights = prominence(node->op) == Prominence::Layer && node->input(1) && node->input(1).constant();
      const bool rounds = looks_up_table(*node) || (plan_ ? !only_moves(*node) : has_weights);
      return !rounds || !node->origin.main || !seen.insert(*node->origin.main).second;
    });
    return nodes;
  }

  void measure(const Examiner& examiner) {
    const Variants variants = std::bind_front(&Quantizer::variant, this);
    std::vector<uint32_t> layers;
    for (const Node* node : rounding_nodes()) layers.push_back(*node->origin.main);
    const CostSurvey survey(layers.size(), examiner, /*is_thorough=*/options_.min_snr.has_value());
    meter_.expect(survey.batches * survey.samples_each + 2 * Examiner::kSamplesForLayers);

    std::unique_ptr<Model> result = variant(in_float_);
    std::map<uint32_t, Agreement> agreements = examiner.layers_of(model_, *result, limits_);
    // How much a layer adds to the noise that reaches it.
    std::vector<double> own_noise;
    double noise_before = 0;
    for (const uint32_t layer : layers) {
      const double noise = agreements[layer].relative_noise();
      own_noise.push_back(std::max(noise - noise_before, noise / 10));
      noise_before = noise;
    }
    std::vector<double> costs = layer_costs(layers, own_noise, in_float_, variants, examiner, survey);
    if (options_.min_snr) {
      in_float_ = meet_budget(layers, costs, in_float_, *options_.min_snr, variants, examiner);
      for (const uint32_t layer : in_float_)
        result_.float_reasons.try_emplace(layer, cat("it is kept in float to reach ", *options_.min_snr, " dB"));
      result = variant(in_float_);
      agreements = examiner.layers_of(model_, *result, limits_);
      for (size_t i = 0; i < layers.size(); ++i) costs[i] = in_float_.contains(layers[i]) ? 0 : costs[i];
    }

    const double total_cost = std::reduce(costs.begin(), costs.end());
    for (size_t i = 0; i < layers.size(); ++i) {
      const SourceNode& source = model_.source_nodes[layers[i]];
      result_.report.layers.push_back(
          {source.name, source.op, agreements[layers[i]].snr(), total_cost > 0 ? costs[i] / total_cost : 0});
    }
    for (const Agreement& output : examiner.outputs_of(*result)) {
      OutputAccuracy& accuracy = result_.report.outputs.emplace_back(
          model_.main().outputs()[result_.report.outputs.size()].name, output.snr(), output.cosine());
      if (output.choices > 0)
        accuracy.top1 = static_cast<double>(output.same_choices) / static_cast<double>(output.choices);
    }
  }

  Model& model_;
  const Target& target_;
  const QuantizeOptions& options_;
  Samples samples_;
  Meter meter_;
  LayerSet in_float_;
  std::optional<IntegerPlan> plan_;  // Absent for the schemes that leave activations in float.
  Limits limits_;
  Quantized result_;
};

}  // namespace
}  // namespace quantize

Task<Quantized> quantize_model(Model& model, const Target& target, const QuantizeOptions& options) {
  quantize::Crew alone;
  quantize::Quantizer quantizer(model, target, options);
  Quantized quantized = co_await quantizer.run(options.calibration.crew ? *options.calibration.crew : alone);
  if (quantized.report.rating == QuantizationReport::Rating::Poor)
    model.report(Severity::Warning, {},
                 "quantizing has cost most of the accuracy; keep the costliest layers in float, or use more bits");
  co_return quantized;
}

QuantizationReport final_report(Quantized quantized, Model& model, const Target& target) {
  using namespace quantize;
  if (!quantizes_activations(quantized.report.scheme)) return std::move(quantized.report);
  LayerSet listed;
  for (const Node* node : nodes_in_order(model)) {
    if (!works_on_floats(*node) || !node->origin.main) continue;
    const auto reason = quantized.float_reasons.find(*node->origin.main);
    const bool has_reason = reason != quantized.float_reasons.end();
    // Moving floats from one float operator to the next is no shortfall of its own.
    if ((!has_reason && only_moves(*node)) || !listed.insert(*node->origin.main).second) continue;
    const SourceNode& source = model.source_nodes[*node->origin.main];
    quantized.report.float_layers.push_back(
        {source.name, source.op,
         has_reason ? reason->second
                    : cat(target.is_default() ? "some runtime" : target.name, " runs it better in floats")});
  }
  return std::move(quantized.report);
}

}  // namespace circlet
