// The steps of fitting that look at more than one node.
#pragma once

#include "targets/judge.h"

namespace circlet::targets {

// Keeps the infinities of an ONNX model's outputs, which ADD's kernels would make finite.
void keep_infinite_outputs(Graph& graph);

// Computes in 32 bits where the target has trouble with int64, float16 or float64, and gives a scalar input one axis
// where it needs that. Each change to an input or output is recorded, with a note.
void narrow_types(Model& model, const Judge& judge);
void give_scalar_inputs_an_axis(Model& model);
// For a target that has no CAST from uint8: the input gets a scale of 1, so that DEQUANTIZE can read it.
void read_bytes_as_quantized(Model& model, const Judge& judge);

}  // namespace circlet::targets
