// The quantizer as the pipeline sees it. docs/quantizing.md describes the methods.
#pragma once

#include "quantize/report.h"
#include "support/task.h"
#include "targets/target.h"

namespace circlet {

struct Quantized {
  QuantizationReport report;
  std::map<uint32_t, std::string> float_reasons;  // By source node.
};

// It pauses only if the calibration has a crew.
Task<Quantized> quantize_model(Model& model, const Target& target, const QuantizeOptions& options);

// Completes the report once the model is fitted to its target, which may have put more operators into float.
QuantizationReport final_report(Quantized quantized, Model& model, const Target& target);

}  // namespace circlet
