// The one facade that the command and the bindings call. Requests and reports are JSON; wasm/src/types.ts describes
// them. Failures are thrown as Error or UsageError.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "formats/write_plan.h"

namespace circlet {

struct Model;
class ModelFile;
using Json = nlohmann::ordered_json;

struct OutputFile {
  std::string name;
  WritePlan plan;
};

struct Conversion {
  std::string report;  // A ConvertReport.
  // The model, then its data file if it has one.
  std::vector<OutputFile> files;
};

// One model, parsed once and then asked about at any shapes.
class Session {
 public:
  Session(SourcePtr model, const DataFileOpener& open_data_file);
  ~Session();

  // InspectOptions to Report. A problem with the shapes is in the report, and is not thrown.
  Json inspect(const Json& request) const;
  // GraphOptions to GraphView.
  Json graph(const Json& request) const;
  // Takes ConvertOptions. Reads next to no weights: that happens as the plans are read.
  Conversion convert(const Json& request) const;

  // The model at the request's shapes, and the same after the request's rewrites. Both throw if it has errors.
  std::unique_ptr<Model> load(const Json& request) const;
  std::unique_ptr<Model> load_optimized(const Json& request) const;

  // Counts the model's data files too.
  uint64_t source_bytes() const;

 private:
  std::unique_ptr<ModelFile> file_;
};

// A PassInfo for each rule.
Json passes_json();
// Text that is not UTF-8, as a tensor's name may be, is replaced rather than refused.
std::string dump(const Json& json);
std::string_view version();

}  // namespace circlet
