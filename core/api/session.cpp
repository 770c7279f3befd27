#include "api/session.h"

#include "api/describe.h"
#include "api/trials.h"

namespace circlet {

Report Session::inspect(const InspectOptions& request) const {
  OptimizeOptions options{.shapes = request.shapes, .edits = request.edits};
  if (request.quantize && quantizes_activations(*request.quantize)) options = before_quantizing(options);
  const Product product = run_pipeline(file_, options, {Step::Read, Demand::Nothing});
  Report report = describe_source(*product.model, request.tensors);
  if (product.model->has_errors()) return report;
  if (options.edits.adapts_edges()) {
    Report edited = describe_source(*run_pipeline(file_, options, {Step::Edit, Demand::Shapes}).model, false);
    report.inputs = std::move(edited.inputs);
    report.outputs = std::move(edited.outputs);
    report.problems = std::move(edited.problems);
  }
  if (request.target) {
    options.target = request.target;
    report.target = describe_target(run_pipeline(file_, options, {Step::Fit, Demand::Shapes}), *request.target);
  }
  return report;
}

Drawing Session::drawing(const GraphOptions& request) const {
  if (request.stage == ModelStage::Source)
    return draw_source(*run_pipeline(file_, request.options, {Step::Read, Demand::Nothing}).model);
  return draw_converted(*run_pipeline(file_, request.options, {Step::Fit, Demand::Shapes}).model);
}

Conversion Session::convert(const ConvertOptions& request) const { return start_converting(request).result(); }

Task<Conversion> Session::start_converting(ConvertOptions request) const {
  const Format format = result_format(request.options);
  const Goal goal{.last = Step::Write, .file_name = request.name.value_or(cat("model.", format))};
  Product product = co_await start_pipeline(file_, request.options, goal);
  ConvertReport report = describe_conversion(product, format, source_bytes());
  if (request.options.target)
    report.target = describe_target(product, *request.options.target);
  else
    report.unsupported_by = runtime_hints(product, format);
  co_return {std::move(report), std::move(product.files), std::move(product.model)};
}

std::shared_ptr<Model> Session::fitted(const OptimizeOptions& options, const Conversion* conversion) const {
  if (conversion) return conversion->model;
  return run_pipeline(file_, options, {Step::Fit}).model;
}

RunResult Session::run(const RunOptions& request, const NamedArrays& given, const Progress& progress,
                       const Conversion* conversion) const {
  require_at_least("seed", request.seed, 0);
  require_at_least("repeat", request.repeat, 1);
  const OptimizeOptions& options = request.options;
  const Trial trial = request.stage == ModelStage::Source
                          ? source_trial(cut_file(file_, options.shapes, options.edits), given, request.seed)
                          : converted_trial(fitted(options, conversion), given, request.seed);
  std::vector<Value> keep;
  for (const std::string& name : request.keep) keep.push_back(trial.computed(name));
  Trial::Result run = trial.run(keep, progress, request.repeat);

  RunResult result{.inputs = named_ports(*trial.model, Side::Input, trial.inputs),
                   .outputs = named_ports(*trial.model, Side::Output, run.outputs),
                   .random_inputs = inputs_not_among(*trial.model, given),
                   .milliseconds = run.milliseconds,
                   .operators = std::move(run.operators)};
  for (size_t i = 0; i < keep.size(); ++i) {
    if (keep[i]) result.kept.push_back({request.keep[i], run.kept.at(keep[i])});
  }
  return result;
}

NameFilter Session::input_filter(const EditOptions& edits) const {
  std::set<std::string> names(std::from_range, edits.new_inputs);
  names.insert_range(file_.input_names());
  for (const auto& [name, value] : edits.freeze) names.erase(name);
  for (const auto& [old_name, new_name] : edits.rename) {
    if (names.contains(old_name)) names.insert(new_name);
  }
  return [names](const std::string& name) { return names.contains(name); };
}

std::unique_ptr<Model> Session::load(const ShapeRequest& shapes) const {
  return run_pipeline(file_, {.shapes = shapes}, {Step::Read}).model;
}

uint64_t Session::source_bytes() const {
  uint64_t bytes = file_.source()->size();
  for (const auto& [name, source] : file_.data_files()) bytes += source ? source->size() : 0;
  return bytes;
}

}  // namespace circlet
