// Verifying: finding the two sides, and what each is run on.
#include "api/session.h"
#include "api/verify_inputs.h"
#include "formats/circle/writer.h"
#include "formats/onnx/writer.h"
#include "run/inputs.h"
#include "verify/ports.h"
#include "verify/verification.h"

namespace circlet {
namespace {

// A size that an edit has fixed must be the same in the source.
ShapeRequest with_fixed_sizes(ShapeRequest shapes, const InterfaceChanges& changes) {
  for (const InterfaceChange& change : changes) {
    if (const auto* fixed = std::get_if<InterfaceChange::SizeFixed>(&change.what))
      shapes.dims.emplace_back(fixed->symbol, fixed->size);
  }
  return shapes;
}

// Takes over the sizes that a converted file has fixed, where the user has given neither a size nor an array.
void adopt_sizes(const std::vector<RequestedShape>& fixed, const NamedArrays& given, ShapeRequest& shapes,
                 std::vector<std::string>& adapted) {
  for (const RequestedShape& shape : fixed) {
    const auto names_it = [&](const std::string& name) { return name.empty() || name == shape.tensor; };
    if (has_array_for(given, shape.tensor)) continue;
    const auto own = std::ranges::find_if(shapes.input_shapes, names_it, &RequestedShape::tensor);
    if (own == shapes.input_shapes.end()) {
      shapes.input_shapes.push_back(shape);
      std::vector<std::string> sizes;
      for (const RequestedSize& size : shape.sizes) sizes.push_back(size.size < 0 ? "?" : cat(size.size));
      adapted.push_back(cat("The input '", shape.tensor, "' has the file's sizes, [", join(sizes), "]."));
      continue;
    }
    for (size_t axis = 0; axis < std::min(own->sizes.size(), shape.sizes.size()); ++axis) {
      if (own->sizes[axis].size < 0 && shape.sizes[axis].size >= 0) own->sizes[axis] = shape.sizes[axis];
    }
  }
}

// Expected outputs may go by the result's names.
NamedArrays with_source_names(NamedArrays outputs, const Model& source, const InterfaceChanges& changes) {
  const std::vector<std::string> own = port_names(source, Side::Output);
  for (const InterfaceChange& change : changes) {
    const auto* renamed = std::get_if<InterfaceChange::Renamed>(&change.what);
    if (!renamed || std::ranges::contains(own, renamed->to)) continue;
    for (NamedArray& output : outputs) {
      if (output.name == renamed->to) output.name = renamed->from;
    }
  }
  return outputs;
}

bool takes_as_declared(const ModelFile& file, std::span<const Array> inputs) {
  const Product declared = run_pipeline(file, {}, {Step::Read, Demand::Nothing});
  return std::ranges::equal(inputs, declared.model->main().inputs(),
                            [](const Array& array, Value input) { return fits(array, input.type()); });
}

ModelBytes bytes_of(const ModelFile& file) { return {file.source(), file.data_files()}; }

// Another runtime needs a file with the cut in it, and ONNX Runtime takes a fixed size at its word.
ModelBytes rewritten(const CutFile& source, Model& model) {
  const ModelFile& file = source.file;
  if (!file.onnx()) {
    const Product read = run_pipeline(file, {.shapes = source.shapes}, {Step::Read});
    return {planned_source(file.source()->name(), circle::write(*read.model, file.format(), {}).plan)};
  }
  const std::string data_name = "source.onnx.data";
  onnx::Written written = onnx::write(file.source(), file.data_files(), *file.onnx(), model, data_name);
  ModelBytes bytes{planned_source("source.onnx", std::move(written.model))};
  if (written.data.size() > 0) bytes.data_files[data_name] = planned_source(data_name, std::move(written.data));
  return bytes;
}

SourcePtr planned_file(const Conversion& conversion, size_t index) {
  const std::vector<OutputFile>& files = conversion.files;
  return index < files.size() ? planned_source(files[index].name, files[index].plan) : nullptr;
}

}  // namespace

Session::Session(const Conversion& conversion)
    : Session(planned_file(conversion, 0), [&](const std::string&) { return planned_file(conversion, 1); }) {}

// A file does not say how its interface came about, so the request's edits are made again to find out.
InterfaceChanges Session::requested_changes(const OptimizeOptions& options, const Conversion* conversion) const {
  if (conversion) return conversion->model->interface_changes;
  const bool edits =
      options.edits.cuts() || options.edits.adapts_edges() || options.io_layout || !options.flags.empty();
  if (!options.target && !edits) return {};
  return run_pipeline(file_, options, {options.target ? Step::Fit : Step::Edit}).model->interface_changes;
}

Task<VerifyReport> Session::start_verifying(VerifyOptions request, VerifySetup setup) const {
  using enum Comparison::Candidate;
  require_at_least("seed", request.seed, 0);
  require_at_least("the tolerance", request.tolerance.value_or(0), 0);
  if (setup.expected && setup.reference) misuse("the reference is either expected outputs or a runtime, not both");
  const OptimizeOptions& options = request.options;

  // Quantizing changes the results on purpose, so it can be held only to a tolerance that the user has chosen.
  const bool is_own_conversion = !setup.converted || setup.is_as_requested;
  if (options.quantization.quantize && is_own_conversion && !request.tolerance) {
    request.options = before_quantizing(options);
    std::optional<Session> in_float;
    if (setup.converted) setup.converted = &in_float.emplace(convert({.options = options}));
    setup.conversion = nullptr;
    VerifyReport report = co_await start_verifying(std::move(request), std::move(setup));
    report.summary += " That is before quantizing.";
    report.unchecked.emplace_back(
        "The quantization. Its report gives the error on your samples; with a tolerance, the quantized result is "
        "compared.");
    co_return report;
  }

  // Where anything is checked independently, it is the bytes that would be written.
  Comparison::Candidate kind = setup.converted && !setup.is_as_requested ? File : Written;
  std::optional<Conversion> made;
  std::optional<Session> written;
  if (!setup.converted && (setup.expected || setup.reference || setup.runtime)) {
    if (!setup.conversion) setup.conversion = &made.emplace(convert({.options = options}));
    setup.converted = &written.emplace(*setup.conversion);
  }
  if (!setup.converted) kind = Graph;
  std::shared_ptr<Model> candidate = setup.converted ? setup.converted->load() : fitted(options, setup.conversion);
  InterfaceChanges changes =
      setup.converted ? requested_changes(options, setup.conversion) : candidate->interface_changes;

  CutFile cut = source_for(file_, options);
  cut.shapes = with_fixed_sizes(cut.shapes, changes);
  std::vector<std::string> adapted;
  if (kind == File) {
    const Product declared = run_pipeline(cut.file, {}, {Step::Read, Demand::Nothing});
    const FileInterface found = interface_of_file(*declared.model, *candidate, changes);
    changes.append_range(found.layouts);
    adapted = found.assumptions;
    adopt_sizes(found.shapes, setup.inputs, cut.shapes, adapted);
  }
  const VerifyInputs inputs(file_, cut, options.shapes, options.edits, changes, setup.inputs);
  adapted.append_range(inputs.assumptions());

  Comparison comparison{.source = inputs.trial(request.seed),
                        .candidate = std::move(candidate),
                        .kind = kind,
                        .changes = changes,
                        .tolerance = request.tolerance,
                        .adapted = std::move(adapted),
                        .progress = setup.progress};
  Model& source = *comparison.source.model;
  if (setup.reference) {
    const bool is_resized = file_.onnx() && !takes_as_declared(cut.file, comparison.source.inputs);
    const bool is_rewritten = is_resized || cut.file.is_cut();
    const ModelBytes bytes = is_rewritten ? rewritten(cut, source) : bytes_of(file_);
    comparison.reference_runner = runner_on(*setup.reference, source, bytes, "the source");
    if (is_rewritten) {
      comparison.adapted.push_back(cat(setup.reference->name(), " ran the source as Circlet has ",
                                       cut.file.is_cut() ? "cut" : "resized", " it."));
    }
  }
  if (setup.runtime) {
    const Model& result = *comparison.candidate;
    comparison.candidate_runner = runner_on(*setup.runtime, result, bytes_of(setup.converted->file_), "the result");
  }
  const std::vector<std::string> random = inputs.random_ones(source);
  if (setup.expected) {
    if (!random.empty())
      misuse("expected outputs need the inputs that they came from, and '", random.front(), "' is not given");
    comparison.reference_runner = given_outputs(source, with_source_names(*setup.expected, source, changes));
  }
  if (!random.empty()) comparison.second_inputs = [&] { return inputs.values(source, request.seed ^ 1); };
  VerifyReport report = co_await circlet::verify(std::move(comparison));
  report.random_inputs = random;
  co_return report;
}

VerifyReport Session::verify(const VerifyOptions& request, const NamedArrays& given, const Session* converted) const {
  return start_verifying(request, {.inputs = given, .converted = converted}).result();
}

}  // namespace circlet
