#include "formats/circle/ports.h"

#include <algorithm>

#include "builder/movement.h"

namespace circlet::circle {
namespace {

Value copy_of(Value x) {
  Graph& graph = x.graph();
  if (x.constant()) return graph.add_constant(*x.constant(), x.type().quantization);
  graph.build_at(x.producer() ? x.producer()->origin : NodeOrigin(), UINT32_MAX);
  return identity_copy(x);
}

}  // namespace

void name_outputs(Graph& graph, bool names_matter) {
  std::set<Value> named(graph.inputs().begin(), graph.inputs().end());
  std::set<Value> outputs;
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    auto [name, value] = graph.outputs()[i];
    const bool repeated = !outputs.insert(value).second;
    if (named.contains(value) && value.name() != name && (names_matter || repeated)) {
      value = copy_of(value);
      graph.set_output(i, {name, value});
    }
    if (named.insert(value).second && !name.empty()) value.tensor().origin = {name, {}};
  }
}

}  // namespace circlet::circle
