// The changes to a graph's inputs and outputs that the user asks for. Each is recorded in Model::interface_changes.
// Cutting and freezing come before there is a graph; see cut/.
#pragma once

#include "edit/request.h"
#include "ir/model.h"

namespace circlet {

// The edits that are flags of ONE's.
struct EdgeFlags {
  bool single_batch = false;  // Sets the open first size of each input to 1.
  bool nhwc_inputs = false;
  bool nhwc_outputs = false;
};

// Those that come before optimizing, which folds what they add: the batch, mean and deviation, and layout.
// Returns how many inputs or outputs each flag has changed, by its name.
Counts edit(Model& model, const EditOptions& options, const EdgeFlags& flags);

struct PortType {
  Side side;
  size_t position;
  DType dtype;
};

// Gives the edges their types where that is a cast, which the optimizer can then fold. Returns those that are a matter
// of scales, since the model is quantized or `will_be_quantized`.
std::vector<PortType> cast_edges(Model& model, const EditOptions& options, bool will_be_quantized);
// Exposes a quantized model's integers at those edges, or hides them behind float32. So it comes after quantizing.
void reencode_edges(Model& model, std::span<const PortType> types);

// It comes last, so that all else can use the source's names.
void rename_ports(Model& model, const ByName<std::string>& names);

// The axis of a rank-4 image that the first convolution or pool takes for its channels.
std::optional<int64_t> channel_axis(Value image);

}  // namespace circlet
