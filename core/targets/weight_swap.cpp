#include "targets/weight_swap.h"

#include "builder/builder.h"
#include "ops/traits.h"
#include "passes/rewriter.h"
#include "targets/forms.h"

namespace circlet::targets {
namespace {

// Indices and reshapes are the same in every form, and fitting sees to them later.
bool handles_weights(const Node& node) {
  return prominence(node.op) != Prominence::Glue && (kind_of(node) & (kIndices | kBool)) == 0;
}

}  // namespace

WeightSwapper::WeightSwapper(const Target& target) {
  judges_.emplace_back(target);
  if (target.is_default()) judges_.emplace_back(target.format == Format::Tflite ? litert() : onert());
}

std::vector<Finding> WeightSwapper::findings(const Node& node) const {
  std::vector<Finding> all;
  all.reserve(judges_.size());
  for (const Judge& judge : judges_) all.push_back(judge(node));
  return all;
}

WeightSwapper::Objection WeightSwapper::objection(const Node& node, std::span<const Finding> before,
                                                  Grade tolerated) const {
  const std::vector<Finding> after = findings(node);
  // The usual runtime comes last, and has the more telling reasons.
  for (size_t i = after.size(); i-- > 0;) {
    const Grade allowed = std::max(tolerated, std::min(before[i].grade, Grade::FallsBack));
    // With no target named, a fault that the node has with float weights too is not held against the new form.
    const bool is_old_fault = judges_[0].target().is_default() && after[i].reason == before[i].reason;
    if (after[i].grade > allowed && !is_old_fault) return after[i].reason;
  }
  return std::nullopt;
}

WeightSwapper::Objection WeightSwapper::objection_to_new_nodes(Graph& graph, size_t first_new,
                                                               std::span<const Finding> before, Grade tolerated) const {
  for (size_t id = first_new; id < graph.all_nodes().size(); ++id) {
    const Node& node = graph.all_nodes()[id];
    if (node.is_erased() || !handles_weights(node)) continue;
    if (Objection found = objection(node, before, tolerated)) return found;
  }
  return std::nullopt;
}

WeightSwapper::Objection WeightSwapper::replace_node(Node& node, const Form& form, Grade tolerated) const {
  Graph& graph = node.graph();
  const std::vector<Finding> before = findings(node);
  Objection found;
  const auto matcher = [&](const Node&) {
    const size_t first_new = graph.all_nodes().size();
    try {
      const Value result = form();
      found = objection_to_new_nodes(graph, first_new, before, tolerated);
      return found ? Value() : result;
    } catch (const Unsupported& refusal) {
      found = refusal.what();
      return Value();
    }
  };
  Counts firings;
  if (passes::Rewriter(graph, firings, {}).apply(node, "swap_weights", matcher)) return std::nullopt;
  return found.value_or(cat("Circlet cannot rebuild this ", node.name()));
}

WeightSwapper::Objection WeightSwapper::replace_input(Node& node, size_t index, const Form& form) const {
  Graph& graph = node.graph();
  const std::vector<Finding> before = findings(node);
  const size_t first_new = graph.all_nodes().size();
  const Value old = node.input(index);
  graph.build_at(node.origin, node.position);
  Objection found;
  try {
    graph.set_node_input(node, index, form());
    found = objection(node, before, Grade::Runs);
    if (!found) found = objection_to_new_nodes(graph, first_new, before, Grade::Runs);
  } catch (const Unsupported& refusal) {
    found = refusal.what();
  }
  if (found) graph.set_node_input(node, index, old);
  std::vector<Node*> leftovers;
  if (old.producer()) leftovers.push_back(old.producer());
  for (size_t id = first_new; id < graph.all_nodes().size(); ++id) leftovers.push_back(&graph.all_nodes()[id]);
  graph.erase_unread(std::move(leftovers));
  return found;
}

Value unpacked_at_run_time(Value stored) {
  for (const Use& use : stored.uses()) {
    if (use.node->op == Op::DEQUANTIZE) return use.node->output();
  }
  return add_node(stored.graph(), Op::DEQUANTIZE, {stored}, {{DType::FLOAT32}})[0];
}

bool gathers_rows(const Node& node) {
  if (node.op != Op::GATHER || !is_stored(node.input(0)) || node.input(0).rank() != 2) return false;
  return node.option("batch_dims") == 0 && normalized_axis(node.option("axis"), 2) == 0;
}

}  // namespace circlet::targets
