#include "api/session.h"

#include <nlohmann/json.hpp>

#include "api/explain.h"
#include "api/obstacles.h"
#include "api/report.h"
#include "api/request.h"
#include "formats/circle/writer.h"
#include "formats/onnx/legalize/legalize.h"
#include "formats/onnx/shape_writer.h"

namespace circlet {
namespace {

std::unique_ptr<Model> read_explained(const ModelFile& file, const Json& request) {
  const ShapeRequest shapes = shape_request(request);
  std::unique_ptr<Model> model = file.read(shapes);
  explain_errors(*model, file, shapes);
  return model;
}

std::map<std::string, int64_t> rewrite(Model& model, const OptimizeOptions& options) {
  std::map<std::string, int64_t> fired = optimize(model, options);
  if (model.format == Format::Onnx) onnx::legalize(model, options.target);
  return fired;
}

// An ONNX model is free to use any operator; only what Circlet chose for it is held against ONE's list.
void warn_of_foreign_operators(Model& model) {
  for (const auto& [name, count] : operator_counts(model)) {
    const std::optional<Op> op = op_named(name);
    if (op && !facts(*op).one_imports)
      model.report(Severity::Warning, {},
                   cat("the result has ", name, ", which LiteRT runs but ONE's compiler does not import"));
  }
}

}  // namespace

Session::Session(SourcePtr model, const DataFileOpener& open_data_file)
    : file_(std::make_unique<ModelFile>(std::move(model), open_data_file)) {}

Session::~Session() = default;

uint64_t Session::source_bytes() const {
  uint64_t bytes = file_->source()->size();
  for (const auto& [name, source] : file_->data_files()) bytes += source ? source->size() : 0;
  return bytes;
}

Json Session::inspect(const Json& request) const {
  return inspect_report(*read_explained(*file_, request), request.value("tensors", Json(true)) != false);
}

Json Session::graph(const Json& request) const {
  if (request.value("stage", Json()) != "converted") return source_graph_json(*read_explained(*file_, request));
  const std::unique_ptr<Model> model = read_explained(*file_, request);
  require_no_errors(*model);
  rewrite(*model, optimize_options(request));
  return converted_graph_json(*model);
}

std::unique_ptr<Model> Session::load(const Json& request) const {
  std::unique_ptr<Model> model = read_explained(*file_, request);
  require_data_files(*model);
  require_no_errors(*model);
  require_lowered(*model);
  return model;
}

std::unique_ptr<Model> Session::load_optimized(const Json& request) const {
  const OptimizeOptions options = optimize_options(request);
  std::unique_ptr<Model> model = load(request);
  rewrite(*model, options);
  return model;
}

Conversion Session::convert(const Json& request) const {
  const OptimizeOptions options = optimize_options(request);
  const bool to_onnx = options.target == Format::Onnx;
  if (to_onnx && !file_->onnx())
    fail("only an ONNX model can be written as ONNX, and this one is ",
         file_->format() == Format::Circle ? "Circle" : "TFLite");
  if (to_onnx && (options.nhwc_io || !options.flags.empty()))
    misuse("an ONNX result is the same graph with its shapes written in, so rewrites do not apply to it");
  const std::string name = request.value("name", cat("model.", options.target));
  const std::unique_ptr<Model> model = to_onnx ? read_explained(*file_, request) : load(request);

  Json report{{"format", to_text(options.target)}, {"layout", "inline"}};
  report["conditions"] = conditions_json(*model);
  Conversion conversion;
  if (to_onnx) {
    require_data_files(*model);
    require_no_errors(*model);
    onnx::Written written = onnx::write_with_shapes(file_->source(), file_->data_files(), *model, name + ".data");
    conversion.files.push_back({name, std::move(written.model)});
    if (written.data.size() > 0) conversion.files.push_back({name + ".data", std::move(written.data)});
    const std::map<std::string, int64_t> counts = source_operator_counts(*model);
    report["operators"] = {{"before", counts}, {"after", counts}};
    report["rules"] = Json::object();
  } else {
    report["operators"]["before"] = operator_counts(*model);
    report["rules"] = rewrite(*model, options);
    if (model->format == Format::Onnx && options.target == Format::Circle) warn_of_foreign_operators(*model);
    circle::Written written = circle::write(*model, options.target);
    if (written.external) {
      report["layout"] = "external";
      model->report(Severity::Warning, {},
                    "the result is over 2 GB, so its weights follow the FlatBuffer. ONE's compiler and LiteRT read "
                    "that layout, but onert cannot load it");
    }
    conversion.files.push_back({name, std::move(written.plan)});
    report["operators"]["after"] = operator_counts(*model);
  }
  // What remains of these is about nodes that the result does not need, or keeps as they are.
  std::erase_if(model->problems, [](const Problem& problem) { return problem.severity == Severity::Unsupported; });
  uint64_t bytes = 0;
  for (const OutputFile& file : conversion.files) bytes += file.plan.size();
  add_ports(report, *model, to_onnx);
  report["bytes"] = {{"before", source_bytes()}, {"after", bytes}};
  report["problems"] = problems_json(*model);
  conversion.report = dump(report);
  return conversion;
}

Json passes_json() {
  Json passes = Json::array();
  for (const PassInfo& pass : list_passes()) {
    passes.push_back({{"name", pass.name},
                      {"description", pass.description},
                      {"level", pass.level <= 2 ? Json(pass.level) : Json()},
                      {"takesValue", pass.takes_value},
                      {"changesResults", pass.changes_results}});
  }
  return passes;
}

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace circlet
