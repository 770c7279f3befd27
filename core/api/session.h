// The one facade that the command and the bindings call. Failures are thrown as Error, UsageError or ReadFailure.
#pragma once

#include "api/pipeline.h"
#include "api/reports.h"
#include "formats/numpy/files.h"

namespace circlet {

struct Conversion {
  ConvertReport report;
  std::vector<OutputFile> files;  // The model, then its data file if it has one.
};

struct RunResult {
  NamedArrays inputs, outputs;
  NamedArrays kept;  // Those of `keep` that the graph has.
  double milliseconds = 0;
  OperatorTimes operators;
};

// One model, parsed once and then asked about at any shapes.
class Session {
 public:
  Session(SourcePtr model, const DataFileOpener& open_data_file) : file_(std::move(model), open_data_file) {}

  // A problem with the shapes is in the report, and is not thrown.
  Report inspect(const InspectOptions& request) const;
  GraphView graph(const GraphOptions& request) const;
  // Reads next to no weights: that happens as the plans are read.
  Conversion convert(const ConvertOptions& request) const;

  // Runs the model on the given inputs, and on seeded random values for the others. The name '' stands for the only
  // input. Open sizes follow the given arrays; those that remain get small sizes that the model accepts.
  RunResult run(const RunOptions& request, const NamedArrays& given, const Progress& progress = {}) const;
  // Runs the model as it is, and on the same inputs either after the request's rewrites or beside `converted`.
  VerifyReport verify(const VerifyOptions& request, const NamedArrays& given, const Session* converted = nullptr,
                      const Progress& progress = {}) const;

  // The model as it is read, ready to run.
  std::unique_ptr<Model> load(const ShapeRequest& shapes = {}) const;
  // Counts the model's data files too.
  uint64_t source_bytes() const;

 private:
  ModelFile file_;
};

std::string_view version();

}  // namespace circlet
