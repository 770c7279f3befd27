// The one way that a model takes. Every command and every call of the API follows it, some only part of the way.
#pragma once

#include "api/cut_file.h"
#include "api/requests.h"
#include "formats/write_plan.h"
#include "quantize/report.h"
#include "support/task.h"
#include "targets/survey.h"

namespace circlet {

// Reading includes cutting and freezing.
enum class Step : uint8_t { Read, Edit, Fit, Write };

// What must be in order before the model goes on from reading. Each includes those before it.
enum class Demand : uint8_t {
  Nothing,     // Errors stay in the model's problems, for a shape check to report.
  Shapes,      // No errors. The weights may be missing, and nodes may be opaque, as in a drawing.
  Everything,  // The model can be run or written, and its target has no obstacle.
};

struct Goal {
  Step last;
  Demand demand = Demand::Everything;
  std::string file_name;  // For Step::Write.
};

struct OutputFile {
  std::string name;
  WritePlan plan;
};

struct Product {
  std::unique_ptr<Model> model;
  Counts operators_before;
  Counts firings;  // Of edits and rules.
  std::optional<QuantizationReport> quantization;
  Counts target_rewrites;
  targets::Survey survey;  // Empty unless a target is named.
  // The model, then its data file if it has one. No weights have been read yet: that happens as the plans are.
  std::vector<OutputFile> files;
  bool has_external_layout = false;
};

Format result_format(const OptimizeOptions& options);

// The edges that quantizing would expose stay in float.
OptimizeOptions before_quantizing(OptimizeOptions options);

// The file that the pipeline goes on with after its cuts.
CutFile source_for(const ModelFile& file, const OptimizeOptions& options);

Product run_pipeline(const ModelFile& file, const OptimizeOptions& options, const Goal& goal);
// The same for a calibration that has a crew, and so pauses. The arguments must outlive the task.
Task<Product> start_pipeline(const ModelFile& file, const OptimizeOptions& options, const Goal& goal);

}  // namespace circlet
