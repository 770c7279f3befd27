// The single edits. Those that return a number count the inputs or outputs that they have changed.
#pragma once

#include "edit/edit.h"

namespace circlet::edits {

int64_t fix_batch(Model& model);
void normalize_inputs(Model& model, const ByName<Numbers>& means, const ByName<Numbers>& deviations);
// Each rank-4 tensor at the edge keeps its name and gets a TRANSPOSE, for layout assignment to cancel.
int64_t make_inputs_nhwc(Model& model);
int64_t make_outputs_nhwc(Model& model);

// A new input under the old one's name, with the graph ready to build on it. The caller redirects the old one's
// readers.
Value replace_input(Graph& graph, size_t position, Type type);

inline bool holds_reals(const Type& type) { return is_float(type.dtype) || type.is_quantized(); }
// The positions of the inputs that an edit without a name is meant for: the pictures, or else all that hold reals.
std::vector<size_t> likely_pictures(const Graph& graph);

// Plain casts at the edges, in casts.cpp. Each spares the casts that the new type makes needless.
void cast_input(Graph& graph, size_t position, DType dtype);
void cast_output(Graph& graph, size_t position, DType dtype);

// Quantized edges, in quantized_edges.cpp.
bool can_be_exposed(DType dtype);
// `x` in another encoding, by a QUANTIZE or a DEQUANTIZE.
Value converted(Value x, const Type& encoding);
// These return the port's new type, which is absent if the layer next to it is not quantized.
// `encoding` is for an input whose scale must not follow from the layer's.
std::optional<Type> reencode_input(Graph& graph, size_t position, DType dtype, const std::optional<Type>& encoding);
std::optional<Type> reencode_output(Graph& graph, size_t position, DType dtype);

}  // namespace circlet::edits
