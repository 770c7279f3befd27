// Making images NHWC at the model's edges.
#include "builder/movement.h"
#include "edit/steps.h"

namespace circlet::edits {
namespace {

const Permutation kToNhwc{0, 2, 3, 1};

bool is_image(Value value) { return value.has_rank() && value.rank() == 4; }

}  // namespace

int64_t make_inputs_nhwc(Model& model) {
  Graph& graph = model.main();
  int64_t changed = 0;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Value old = graph.inputs()[i];
    if (!is_image(old)) continue;
    if (old.type().is_per_axis() || old.tensor().is_variable)
      unsupported("the input ", old.name(), " cannot be made NHWC");
    const Value input = replace_input(graph, i, old.type().with_shape(permuted(old.shape(), kToNhwc)));
    input.tensor().origin = old.origin().transposed(kToNhwc);
    graph.redirect(old, transpose(input, inverse(kToNhwc)));
    model.interface_changes.push_back({Side::Input, i, InterfaceChange::Transposed{kToNhwc}});
    ++changed;
  }
  return changed;
}

int64_t make_outputs_nhwc(Model& model) {
  Graph& graph = model.main();
  int64_t changed = 0;
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const auto [name, old] = graph.outputs()[i];
    if (!is_image(old)) continue;
    if (old.type().is_per_axis()) unsupported("the output ", name, " cannot be made NHWC");
    const Node* producer = old.producer();
    graph.build_at(producer ? producer->origin : NodeOrigin(), producer ? producer->position : 0);
    const Value output = transpose(old, kToNhwc);
    output.tensor().origin = old.origin().transposed(kToNhwc);
    graph.set_output(i, {name, output});
    model.interface_changes.push_back({Side::Output, i, InterfaceChange::Transposed{kToNhwc}});
    ++changed;
  }
  return changed;
}

}  // namespace circlet::edits
