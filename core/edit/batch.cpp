// Fixing an open batch size.
#include <algorithm>

#include "builder/refine.h"
#include "edit/steps.h"

namespace circlet::edits {

int64_t fix_batch(Model& model) {
  const std::vector<Value>& inputs = model.main().inputs();
  std::vector<Size> batches;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Atom* batch = inputs[i].has_rank() && inputs[i].rank() > 0 ? inputs[i].size(0).atom() : nullptr;
    if (!batch) continue;
    batches.push_back(inputs[i].size(0));
    model.interface_changes.push_back({Side::Input, i, InterfaceChange::SizeFixed{0, batch->name, 1}});
  }
  const Substitution batch_is_one = [&](const Atom& atom) -> std::optional<Size> {
    const auto is_it = [&](const Size& batch) {
      return batch.atom()->kind == atom.kind && batch.atom()->name == atom.name && batch.atom()->id == atom.id;
    };
    return std::ranges::any_of(batches, is_it) ? std::optional<Size>(1) : std::nullopt;
  };
  try {
    model.main().conditions.substitute(batch_is_one);
  } catch (const Mismatch& mismatch) {
    fail("the model cannot take a batch of 1: ", mismatch.what());
  }
  for (Graph& graph : model.graphs) bind_sizes(graph, batch_is_one);
  return std::ssize(batches);
}

}  // namespace circlet::edits
