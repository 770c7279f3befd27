#include "api/pipeline.h"

#include <algorithm>

#include "api/explain.h"
#include "api/flags.h"
#include "api/obstacles.h"
#include "formats/circle/writer.h"
#include "formats/onnx/writer.h"
#include "quantize/quantize.h"
#include "targets/fit.h"

namespace circlet {
namespace {

void check_onnx_request(const ModelFile& file, const OptimizeOptions& options) {
  if (!file.onnx())
    fail("only an ONNX model can be written as ONNX, and this one is ",
         file.format() == Format::Circle ? "Circle" : "TFLite");
  if (!std::ranges::all_of(options.flags, is_edit_flag))
    misuse("an ONNX result is the same graph with its shapes and edits written in, so rewrites do not apply to it");
  if (options.quantization.quantize)
    misuse(
        "an ONNX result is the same graph with its shapes and edits written in; to quantize, write Circle or TFLite");
}

std::unique_ptr<Model> read(const CutFile& source, Demand demand) {
  const auto& [file, shapes] = source;
  std::unique_ptr<Model> model = file.read(shapes);
  explain_errors(*model, file, shapes);
  if (demand == Demand::Everything) require_data_files(*model);
  if (demand >= Demand::Shapes) require_no_errors(*model);
  if (demand == Demand::Everything) require_lowered(*model, file);
  return model;
}

// As in most TFLite files from Keras. Other open sizes have no default that is likely to be meant.
bool has_only_a_default_batch_open(const Model& model) {
  bool has_open_batch = false;
  for (const Value input : model.main().inputs()) {
    if (input.type().is_fixed()) continue;
    if (!input.has_rank() || input.rank() < 2 || !is_fixed(sizes_between(input.shape(), 1, input.rank()))) return false;
    const auto batch = model.default_sizes.find(input.size(0));
    if (batch == model.default_sizes.end() || batch->second != 1) return false;
    has_open_batch = true;
  }
  return has_open_batch;
}

// The source's own nodes are written again, so it does not matter whether they can be lowered.
Product write_onnx(CutFile source, const EditOptions& edits, const Settings& settings, const std::string& name) {
  Product product{.model = read(source, Demand::Nothing)};
  if (!edits.freeze.empty() && !product.model->decided_branches.empty() && !product.model->has_errors()) {
    source.file = source.file.with_branches_inlined(*product.model);
    product.model = read(source, Demand::Nothing);
  }
  Model& model = *product.model;
  require_data_files(model);
  require_no_errors(model);
  product.firings = edit(model, edits, settings.edges);
  reencode_edges(model, cast_edges(model, edits, /*will_be_quantized=*/false));
  rename_ports(model, edits.rename);
  const ModelFile& file = source.file;
  onnx::Written written = onnx::write(file.source(), file.data_files(), *file.onnx(), model, name + ".data");
  product.files.push_back({name, std::move(written.model)});
  if (written.data.size() > 0) product.files.push_back({name + ".data", std::move(written.data)});
  return product;
}

void write_circle(Product& product, const Target& target, const std::string& name) {
  circle::Written written = circle::write(*product.model, target.format, {.highest_versions = target.highest_versions});
  product.files.push_back({name, std::move(written.plan)});
  product.has_external_layout = written.external;
  if (!written.external) return;
  if (!target.reads_external_layout)
    unsupported("the result is over 2 GB, and ", target.runtime->name, " cannot load a file of that size");
  if (!target.is_default()) return;
  product.model->report(Severity::Warning, {},
                        "the result is over 2 GB, so its weights follow the FlatBuffer. ONE's compiler and LiteRT read "
                        "that layout, but onert cannot load it");
}

}  // namespace

Format result_format(const OptimizeOptions& options) {
  if (!options.target) return options.format.value_or(Format::Circle);
  const Target& target = target_named(*options.target);
  if (options.format && options.format != target.format)
    misuse("the target ", target.name, " takes a .", target.format, " file, and not a .", *options.format, " file");
  return target.format;
}

OptimizeOptions before_quantizing(OptimizeOptions options) {
  options.quantization = {};
  for (EdgeTypes* types : {&options.edits.input_types, &options.edits.output_types}) {
    std::erase_if(*types, [](const auto& entry) {
      const std::optional<DType> dtype = dtype_named(lower_case(trimmed(entry.second)));
      return dtype && is_integer(*dtype) && bit_width(*dtype) <= 16;
    });
  }
  return options;
}

CutFile source_for(const ModelFile& file, const OptimizeOptions& options) {
  return cut_file(file, options.shapes, options.edits, settings_of(options).change_outputs);
}

Task<Product> start_pipeline(const ModelFile& file, const OptimizeOptions& options, const Goal& goal) {
  Settings settings = goal.last == Step::Read ? Settings() : settings_of(options);
  const Format format = result_format(options);
  const bool writes_onnx = goal.last == Step::Write && format == Format::Onnx;
  if (writes_onnx) check_onnx_request(file, options);
  const Target& target = options.target ? target_named(*options.target) : default_target(format);
  settings.rules.target = traits_of(target, file.format());
  const std::optional<Scheme> scheme = options.quantization.quantize;
  const bool calibrates = scheme && quantizes_activations(*scheme);
  if (calibrates) {
    // Weights that are compressed already are rounded anew, together with the rest.
    settings.rules.switches.try_emplace("fold_dequantize", true);
    settings.rules.target.needs_plain_weights = true;
  }

  // Cut, read, and bind the shapes.
  const EditOptions& edits = options.edits;
  const CutFile source = cut_file(file, options.shapes, edits, settings.change_outputs);
  if (writes_onnx) co_return write_onnx(source, edits, settings, goal.file_name);
  Product product{.model = read(source, goal.demand)};
  Model& model = *product.model;
  if (goal.last == Step::Read) co_return product;
  product.operators_before = operator_counts(model);

  // Edit.
  for (const std::string& warning : settings.warnings) model.report(Severity::Warning, {}, warning);
  if (target.needs_fixed_inputs && has_only_a_default_batch_open(model)) {
    settings.edges.single_batch = true;
    model.report(Severity::Note, {},
                 cat(target.name, " needs fixed shapes, so the open batch is 1, as the source has it by default"));
  }
  product.firings = edit(model, edits, settings.edges);
  if (!settings.change_outputs.empty()) product.firings["change_outputs"] = 1;
  const std::vector<PortType> quantized_edges = cast_edges(model, edits, calibrates);
  if (goal.last == Step::Edit) {
    // Otherwise their scales follow from the calibration.
    if (!calibrates) reencode_edges(model, quantized_edges);
    rename_ports(model, edits.rename);
    co_return product;
  }

  // Optimize.
  Fitter fitter(model, target);
  product.firings.merge(optimize(model, settings.rules));

  // Quantize.
  std::optional<Quantized> quantized;
  if (calibrates) fitter.fit_floats(settings.rules);
  if (scheme) quantized = co_await quantize_model(model, target, options.quantization);
  reencode_edges(model, quantized_edges);

  // Fit to the target.
  product.survey = fitter.fit(settings.rules);
  product.target_rewrites = fitter.rewrites();
  if (quantized) product.quantization = final_report(std::move(*quantized), model, target);
  if (goal.demand == Demand::Everything) require_no_obstacles(model, source.file, target, product.survey);
  rename_ports(model, edits.rename);
  if (settings.mutes_warnings)
    std::erase_if(model.problems, [](const Problem& problem) { return problem.severity <= Severity::Warning; });
  if (goal.last == Step::Fit) co_return product;

  // Write.
  model.writes_origins = settings.writes_origins;
  write_circle(product, target, goal.file_name);
  co_return product;
}

Product run_pipeline(const ModelFile& file, const OptimizeOptions& options, const Goal& goal) {
  return start_pipeline(file, options, goal).result();
}

}  // namespace circlet
