// Not every baked size is in a place that baked.h knows. These checks look at what a node has done to the new sizes,
// whichever operator it is.
#include <algorithm>

#include "formats/resizing/site.h"
#include "ops/entry.h"

namespace circlet::resizing {
namespace {

Dims combined_axes(const Node& node) {
  const std::vector<AxisRole> roles = axis_roles(node);
  if (axis_effect(node.op) == AxisEffect::LastAxis || node.op == Op::TOPK_V2) return {-1};
  if (roles.size() == 2 && roles[1] == AxisRole::Axes) return node.input(1).integers().value_or(Dims());
  if (node.op == Op::GATHER) return {node.option("axis")};
  if (node.options.has("time_major")) return {node.option<bool>("time_major") ? 0 : 1};
  const bool slides = node.options.has("stride_h") || node.op == Op::INSTANCE_NORM;
  return slides ? Dims{1, 2} : Dims();
}

// The sizes of `all` that are left once each of `others` has cancelled one.
Shape without(Shape all, const Shape& others) {
  for (const Size& size : others) {
    if (const auto found = std::ranges::find(all, size); found != all.end()) all.erase(found);
  }
  return all;
}

bool is_combined(const Axis& axis, const Shape& before, const Shape& now) {
  const Shape gone = without(before, now);
  // A lowering may leave out what it would do along an axis of size 1.
  return std::ranges::contains(without(now, before), axis.now) &&
         (gone.empty() || std::ranges::contains(gone, axis.old));
}

// Whether the batch is on this axis as the file is written, and not folded into it or put there by a guess.
bool has_own_axis(const Axis& axis) { return axis.old == 1 && !axis.batch()->is_guess; }

// Null if the tensor has no such axis, counted from the end.
const Axis* from_end(const Flow& flow, size_t back) {
  return back <= flow.size() ? &flow[flow.size() - back] : nullptr;
}

std::string operand_text(const Site& site, size_t input) {
  return site.is_baked(input) ? cat("the constant ", site.constant_text(input))
                              : cat("'", site.inputs[input].name(), "' of shape ", site.inputs[input].shape());
}

// Operands that met element by element may still broadcast, and no longer pair the same elements.
void guard_pairing(const Site& site, const Flow& result) {
  for (size_t back = 1; back <= result.size(); ++back) {
    const Axis& joint = *from_end(result, back);
    for (size_t data = 0; data < site.flows.size(); ++data) {
      const Axis* own = from_end(site.flow(data), back);
      if (!own || !own->has_changed() || own->old != joint.old) continue;
      for (size_t input = 0; input < site.flows.size(); ++input) {
        const Axis* other = from_end(site.flow(input), back);
        if (!other || other->old != own->old || own->old == 1) continue;
        const bool is_stretched = !other->has_changed() && !joint.has_changed() && !never_equal(own->now, 1);
        const bool is_shuffled = own->batch() && other->batch() && !have_same_order(*own, *other);
        if (is_stretched || is_shuffled) site.refuse(operand_text(site, input), data);
      }
    }
  }
}

// A detector's post-processing, say, has anchors that only its own kernel can count.
void guard_unknown_operator(const Site& site) {
  for (size_t data = 0; data < site.flows.size(); ++data) {
    for (const Axis& axis : site.flow(data)) {
      if (!axis.has_changed() || axis.old == 1) continue;
      for (size_t input = 0; input < site.inputs.size(); ++input) {
        if (site.is_baked(input) && std::ranges::contains(site.inputs[input].shape(), axis.old))
          site.refuse(operand_text(site, input), data);
      }
    }
  }
}

// A loop whose state was made for the old sizes changes its shape from step to step.
void guard_subgraph_results(const Site& site, std::span<const Value> results) {
  for (size_t i = 0; i < results.size() && i < site.old_results.size(); ++i) {
    const std::optional<Shape>& old = site.old_results[i];
    if (!results[i] || !old || !is_known(*old) || (results[i].has_rank() && is_known(results[i].shape()))) continue;
    fail("its result '", site.source().outputs.at(i), "' was ", *old, ", and has no one shape at the new sizes, since ",
         "a value that it starts from or chooses was made for the old ones; export the model with these sizes open");
  }
}

// After a squeeze without axes, the axes that later nodes name may be others than they were.
void guard_ranks(const Site& site, const Node& last) {
  if (!site.input_of_new_rank || is_elementwise(last.op) || last.op == Op::FULLY_CONNECTED) return;
  const Value x = site.inputs[*site.input_of_new_rank];
  fail("its input '", x.name(), "' is ", x.shape(), ", and had another rank at the model's own input shapes; ",
       "export the model with these sizes open");
}

void guard_batch(const Site& site, size_t data, const Axis& axis, std::span<const Flow> flows, const Shape& combined) {
  if (is_combined(axis, site.old_combined, combined)) return guard_combining(site, axis);
  int64_t most_axes = 0;
  bool keeps_order = axis.batch()->kind == Part::Kind::FromBatch;
  for (const Flow& flow : flows) {
    most_axes = std::max<int64_t>(most_axes, std::ranges::count_if(flow, &Axis::batch));
    for (const Axis& each : flow)
      keeps_order = keeps_order || (each.batch() && each.batch()->kind == Part::Kind::Batch);
  }
  for (size_t input = 0; most_axes == 0 && input < site.inputs.size(); ++input) {
    if (site.is_baked(input)) site.refuse(operand_text(site, input), data);
  }
  if (most_axes != 1 || !(keeps_order || has_own_axis(axis))) guard_combining(site, axis);
}

}  // namespace

Shape combined_sizes(Graph& graph, size_t first_node) {
  Shape sizes;
  const auto nodes = graph.all_nodes();
  for (size_t id = first_node; id < nodes.size(); ++id) {
    const Value x = nodes[id].input(nodes[id].op == Op::TRANSPOSE_CONV ? 2 : 0);
    if (!x || !x.has_rank()) continue;
    for (const int64_t axis : combined_axes(nodes[id])) {
      if (axis >= -x.rank() && axis < x.rank()) sizes.push_back(x.size(axis));
    }
  }
  return sizes;
}

void guard_combining(const Site& site, const Axis& axis) {
  if (!axis.batch()) return;
  if (!has_own_axis(axis)) {
    fail("it would mix the items of the batch, which an earlier reshape has put on the axis that was ", axis.old,
         " and is now ", axis.now, "; export the model with its batch open");
  }
  // The first axis need not be a batch: it may be time.
  site.model->report(Severity::Warning, site.index,
                     cat("it works across the input's first axis, which was 1. If that is a batch, its ", axis.now,
                         " items do not give what they would give one by one"));
}

void guard(const Site& site, std::span<const Value> results, std::span<const Flow> flows, const Shape& combined) {
  const auto is_tensor = [](Value x) { return static_cast<bool>(x); };
  const auto first = std::ranges::find_if(results, is_tensor);
  // A shape's own value follows by itself.
  if (first == results.end() || !first->producer() || first->elements()) return;
  const Node& last = *first->producer();
  if (!last.subgraphs.empty()) guard_subgraph_results(site, results);
  if (!ops::find_entry(last.op, last.custom_code)) return guard_unknown_operator(site);
  guard_ranks(site, last);

  const Flow& flow = flows[first - results.begin()];
  if (is_elementwise(last.op) || last.op == Op::BATCH_MATMUL) guard_pairing(site, flow);
  // A list of detections has no axis for the batch, and need not have lost it.
  const auto is_followed = [](Value x) { return !x || (x.has_rank() && is_known(x.shape())); };
  const bool can_follow = std::ranges::all_of(results, is_followed) && std::ssize(flow) == first->rank();
  for (size_t data = 0; data < site.flows.size(); ++data) {
    for (const Axis& axis : site.flow(data)) {
      if (axis.batch() && (can_follow || !has_own_axis(axis))) guard_batch(site, data, axis, flows, combined);
    }
  }
}

}  // namespace circlet::resizing
