// From a float model and samples to a plan for int8, uint8 or int16.
#pragma once

#include "quantize/integer_graph.h"
#include "quantize/integer_kernels.h"
#include "quantize/sample_passes.h"
#include "quantize/saturation.h"

namespace circlet::quantize {

struct Calibrated {
  IntegerPlan plan;
  std::map<const Node*, std::string> float_reasons;
  Limits limits;
};

// It changes the float model in ways that keep its results. Without samples it goes by the ranges that the file
// records.
Task<Calibrated> calibrate(Model& model, const IntegerKernels& kernels, SamplePasses passes, const SampleSet& set);

// About how often calibrate() runs the model.
size_t calibration_runs(size_t samples);

}  // namespace circlet::quantize
