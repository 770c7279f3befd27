// The one facade that the command and the bindings call. Failures are thrown as Error, UsageError or ReadFailure.
#pragma once

#include "api/drawing.h"
#include "api/pipeline.h"
#include "api/reports.h"
#include "formats/numpy/files.h"
#include "verify/outside_runtime.h"

namespace circlet {

struct Conversion {
  ConvertReport report;
  std::vector<OutputFile> files;  // The model, then its data file if it has one.
  std::shared_ptr<Model> model;   // The graph that they hold, with its origins.
};

struct RunResult {
  NamedArrays inputs, outputs;
  std::vector<std::string> random_inputs;
  NamedArrays kept;  // Those of `keep` that the graph has.
  double milliseconds = 0;
  OperatorTimes operators;
};

class Session;

// What a verification is given beside its options. What it points to must outlive the verification.
struct VerifySetup {
  NamedArrays inputs;
  // A converted file, in place of the conversion that the options ask for.
  const Session* converted = nullptr;
  // That file is the very conversion that the options ask for, so nothing about its interface is left to be guessed.
  bool is_as_requested = false;
  // The conversion that the options ask for, if it has been made already.
  const Conversion* conversion = nullptr;
  // The reference is one of these two, or else Circlet's own run of the source.
  std::optional<NamedArrays> expected;
  OutsideRuntime* reference = nullptr;
  // Runs the result in place of Circlet.
  OutsideRuntime* runtime = nullptr;
  Progress progress;
};

// One model, parsed once and then asked about at any shapes.
class Session {
 public:
  // The files of a conversion, read without being written.
  explicit Session(const Conversion& conversion);
  Session(SourcePtr model, const DataFileOpener& open_data_file) : file_(std::move(model), open_data_file) {}

  // A problem with the shapes is in the report, and is not thrown.
  Report inspect(const InspectOptions& request) const;
  Drawing drawing(const GraphOptions& request) const;
  // Reads next to no weights: that happens as the plans are read.
  Conversion convert(const ConvertOptions& request) const;
  // The same for a calibration that has a crew. It pauses after each pass over the samples.
  Task<Conversion> start_converting(ConvertOptions request) const;

  // Runs the model on the given inputs, and on seeded random values for the others. The name '' stands for the only
  // input. Open sizes follow the given arrays; those that remain get small sizes that the model accepts.
  // `conversion` is the one that the options ask for, if it has been made already.
  RunResult run(const RunOptions& request, const NamedArrays& given, const Progress& progress = {},
                const Conversion* conversion = nullptr) const;
  // Holds the converted model against a reference, on the same inputs. It pauses whenever an outside runtime has a job.
  Task<VerifyReport> start_verifying(VerifyOptions request, VerifySetup setup) const;
  // The same to its end, on Circlet alone.
  VerifyReport verify(const VerifyOptions& request, const NamedArrays& given, const Session* converted = nullptr) const;

  Format format() const { return file_.format(); }
  // Tells the names that inputs may be given under from those of a .npz file's other arrays.
  NameFilter input_filter(const EditOptions& edits) const;
  // The model as it is read, ready to run.
  std::unique_ptr<Model> load(const ShapeRequest& shapes = {}) const;
  // Counts the model's data files too.
  uint64_t source_bytes() const;

 private:
  std::shared_ptr<Model> fitted(const OptimizeOptions& options, const Conversion* conversion) const;
  InterfaceChanges requested_changes(const OptimizeOptions& options, const Conversion* conversion) const;

  ModelFile file_;
};

std::string_view version();

}  // namespace circlet
