#include "edit/edit.h"

#include "edit/steps.h"

namespace circlet {

Counts edit(Model& model, const EditOptions& options, const EdgeFlags& flags) {
  Counts counts;
  if (flags.single_batch) counts["dynamic_batch_to_single_batch"] = edits::fix_batch(model);
  edits::normalize_inputs(model, options.input_means, options.input_stds);
  if (flags.nhwc_inputs) counts["nchw_to_nhwc_input_shape"] = edits::make_inputs_nhwc(model);
  if (flags.nhwc_outputs) counts["nchw_to_nhwc_output_shape"] = edits::make_outputs_nhwc(model);
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  return counts;
}

Value edits::replace_input(Graph& graph, size_t position, Type type) {
  const Value input = graph.add_tensor(std::move(type));
  input.tensor().origin = graph.inputs()[position].origin();
  input.tensor().resized = graph.inputs()[position].tensor().resized;
  graph.set_input(position, input);
  graph.build_at({}, 0);
  return input;
}

}  // namespace circlet
