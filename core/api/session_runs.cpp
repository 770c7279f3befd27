// Running and verifying: choosing the inputs, and loading the model at their sizes.
#include "api/session.h"
#include "run/inputs.h"

namespace circlet {
namespace {

void require_at_least(std::string_view key, double value, double least) {
  if (!(value >= least)) misuse(key, " is ", value, "; it must be at least ", least);
}

// A type that Circle lacks is computed in another, but the user's arrays have the source's.
Array as_interface_type(const Model& model, Value input, const Array& array) {
  const auto source = std::ranges::find(model.source_tensors, input.name(), &SourceTensor::name);
  const bool has_source_type = source != model.source_tensors.end() && source->dtype == to_text(array.dtype());
  if (!has_source_type) return array;
  // A target may have given a scalar an axis.
  const bool lacks_axis = array.rank() == 0 && input.type().shape == Shape{1};
  return (lacks_axis ? array.reshaped({1}) : array).cast(input.dtype());
}

std::vector<Array> inputs_for(const Model& model, const NamedArrays& given, uint64_t seed) {
  const std::vector<Value>& inputs = model.main().inputs();
  std::vector<std::string> names;
  for (const Value input : inputs) names.push_back(input.name());
  std::vector<Array> arrays(inputs.size());
  for (const auto& [name, array] : given) {
    const size_t index = find_tensor(name, names, "input");
    if (arrays[index]) misuse("input '", names[index], "' is given twice");
    arrays[index] = as_interface_type(model, inputs[index], array);
  }
  return fill_inputs(model, std::move(arrays), seed);
}

NamedArrays named_inputs(const Model& model, std::span<const Array> inputs) {
  NamedArrays named;
  for (size_t i = 0; i < inputs.size(); ++i) named.push_back({model.main().inputs()[i].name(), inputs[i]});
  return named;
}

ShapeRequest with_shapes_of(ShapeRequest shapes, const NamedArrays& arrays) {
  for (const auto& [name, array] : arrays) {
    std::erase_if(shapes.input_shapes, [&](const RequestedShape& shape) { return shape.tensor == name; });
    RequestedShape& shape = shapes.input_shapes.emplace_back(name);
    for (const int64_t size : array.dims()) shape.sizes.push_back({.size = size});
  }
  return shapes;
}

// The source, at the sizes of its inputs.
Trial source_trial(const Session& session, const ShapeRequest& shapes, const NamedArrays& given, uint64_t seed) {
  std::unique_ptr<Model> model;
  try {
    model = session.load(shapes);
  } catch (const Error&) {
    // Some nodes can be lowered only once their sizes are known.
    if (given.empty()) throw;
    model = session.load(with_shapes_of(shapes, given));
  }
  std::vector<Array> inputs = inputs_for(*model, given, seed);
  if (!std::ranges::all_of(model->main().inputs(), [](Value x) { return x.type().is_fixed(); })) {
    // With the sizes put in, the shape check explains those that do not work.
    model = session.load(with_shapes_of({.output_shapes = shapes.output_shapes}, named_inputs(*model, inputs)));
  }
  return {std::move(model), std::move(inputs), false};
}

// The model after the rewrites, with the sizes that the request leaves open still open.
Trial converted_trial(std::unique_ptr<Model> model, const NamedArrays& given, uint64_t seed) {
  std::vector<Array> inputs = inputs_for(*model, given, seed);
  if (const std::optional<Condition> broken = broken_condition(*model, inputs))
    fail("the model does not work at these input sizes; ", broken->complaint());
  return {std::move(model), std::move(inputs), true};
}

// A size that an edit has fixed must be the same in the source.
ShapeRequest with_fixed_sizes(ShapeRequest shapes, const InterfaceChanges& changes) {
  for (const InterfaceChange& change : changes) {
    if (const auto* fixed = std::get_if<InterfaceChange::SizeFixed>(&change.what))
      shapes.dims.emplace_back(fixed->symbol, fixed->size);
  }
  return shapes;
}

}  // namespace

RunResult Session::run(const RunOptions& request, const NamedArrays& given, const Progress& progress) const {
  require_at_least("seed", request.seed, 0);
  require_at_least("repeat", request.repeat, 1);
  const Trial trial =
      request.stage == ModelStage::Source
          ? source_trial(*this, request.options.shapes, given, request.seed)
          : converted_trial(run_pipeline(file_, request.options, {Step::Fit}).model, given, request.seed);
  std::vector<Value> keep;
  for (const std::string& name : request.keep) keep.push_back(trial.computed(name));
  Trial::Result run = trial.run(keep, progress, request.repeat);

  RunResult result{.inputs = named_inputs(*trial.model, trial.inputs),
                   .milliseconds = run.milliseconds,
                   .operators = std::move(run.operators)};
  for (size_t i = 0; i < run.outputs.size(); ++i)
    result.outputs.push_back({trial.model->main().outputs()[i].name, run.outputs[i]});
  for (size_t i = 0; i < keep.size(); ++i) {
    if (keep[i]) result.kept.push_back({request.keep[i], run.kept.at(keep[i])});
  }
  return result;
}

VerifyReport Session::verify(const VerifyOptions& request, const NamedArrays& given, const Session* converted,
                             const Progress& progress) const {
  require_at_least("seed", request.seed, 0);
  require_at_least("the tolerance", request.tolerance, 0);
  const OptimizeOptions& options = request.options;
  std::unique_ptr<Model> candidate = converted ? converted->load() : run_pipeline(file_, options, {Step::Fit}).model;
  // A file does not say how its interface came about, so the request's edits are made again to find out.
  const bool may_be_edited = converted && (options.target || options.io_layout || !options.flags.empty());
  const Goal edited{options.target ? Step::Fit : Step::Edit};
  const InterfaceChanges changes =
      may_be_edited ? run_pipeline(file_, options, edited).model->interface_changes : candidate->interface_changes;

  Trial reference = source_trial(*this, with_fixed_sizes(options.shapes, changes), given, request.seed);
  const Model& source = *reference.model;
  return circlet::verify({.reference = std::move(reference),
                          .candidate = std::move(candidate),
                          .candidate_is_file = converted != nullptr,
                          .changes = changes,
                          .tolerance = request.tolerance,
                          .second_inputs = [&] { return inputs_for(source, given, request.seed ^ 1); }},
                         progress);
}

}  // namespace circlet
