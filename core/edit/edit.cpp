#include "edit/edit.h"

#include "edit/steps.h"

namespace circlet {

Counts edit(Model& model, const Edits& edits) {
  Counts counts;
  if (edits.single_batch) counts["dynamic_batch_to_single_batch"] = edits::fix_batch(model);
  if (!edits.new_outputs.empty()) {
    edits::change_outputs(model, edits.new_outputs);
    counts["change_outputs"] = 1;
  }
  if (edits.nhwc_inputs) counts["nchw_to_nhwc_input_shape"] = edits::make_inputs_nhwc(model);
  if (edits.nhwc_outputs) counts["nchw_to_nhwc_output_shape"] = edits::make_outputs_nhwc(model);
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  return counts;
}

}  // namespace circlet
