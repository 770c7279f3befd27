// Computing a whole model in a narrower type. Each node that touches the wide type is made anew in the narrow one,
// between casts, and the casts of neighbouring nodes cancel. Only those at the edges are left, if the target has them.
#include <algorithm>

#include "builder/math.h"
#include "builder/movement.h"
#include "passes/rewriter.h"
#include "targets/forms.h"
#include "targets/steps.h"

namespace circlet::targets {
namespace {

using passes::no_match;
using passes::Rewrite;

class Narrowing {
 public:
  Narrowing(Model& model, DType wide)
      : model_(model), wide_(wide), narrow_(wide == DType::INT64 ? DType::INT32 : DType::FLOAT32) {}

  // Weights in float16 are not computed on.
  bool is_wide(Value x) const { return x && x.dtype() == wide_ && !x.type().is_quantized(); }
  bool touches(const Node& node) const {
    return node.op != Op::DEQUANTIZE && node.op != Op::DENSIFY && any_tensor(node, [&](Value x) { return is_wide(x); });
  }

  // Whether the model plainly needs all 64 bits: a constant does, or it computes int64 outputs from int64 inputs.
  bool would_lose_bits() const {
    if (wide_ != DType::INT64) return false;
    std::set<Value> from_inputs;
    std::ranges::copy_if(model_.main().inputs(), std::inserter(from_inputs, from_inputs.end()),
                         [&](Value x) { return is_wide(x); });
    for (Graph* graph : model_.live_graphs()) {
      for (const Node* node : graph->schedule()) {
        if (std::ranges::any_of(node->inputs(), [&](Value x) { return is_large_constant(x); })) return true;
        const bool passes_values_on =
            node->op != Op::SHAPE && node->op != Op::ZEROS_LIKE &&
            std::ranges::any_of(node->inputs(), [&](Value x) { return from_inputs.contains(x); });
        for (const Value result : node->outputs()) {
          if (passes_values_on && is_wide(result)) from_inputs.insert(result);
        }
      }
    }
    return std::ranges::any_of(model_.main().outputs(),
                               [&](const Output& output) { return from_inputs.contains(output.value); });
  }

  void run(bool keeps_edges) {
    const std::vector<Graph*> graphs = model_.live_graphs();
    for (Graph* graph : graphs) {
      if (graph != &model_.main() || !keeps_edges) narrow_edges(*graph);
    }
    Counts firings;
    passes::RuleIndex rules({{.name = "narrow", .matcher = [&](const Node& node) { return in_narrow_type(node); }}});
    for (Graph* graph : graphs) passes::Rewriter(*graph, firings, {}).sweep(rules);
    if (wide_ != DType::INT64) return;
    for (const Value input : model_.main().inputs()) {
      if (is_wide(input))
        note(cat("input '", input.name(), "' is computed on as int32, so its values must fit in 32 bits"));
    }
  }

 private:
  bool is_large_constant(Value x) const {
    const std::optional<Dims> values = is_wide(x) && x.constant() ? x.integers() : std::nullopt;
    return values && !std::ranges::all_of(*values, [](int64_t value) { return std::in_range<int32_t>(value); });
  }

  bool is_widening(const Node* node) const {
    return node && node->op == Op::CAST && node->input(0).dtype() == narrow_ && is_wide(node->output());
  }

  Value narrowed(Value x) const {
    if (!is_wide(x)) return x;
    if (x.constant()) return x.graph().add_constant(x.constant()->cast(narrow_));
    return is_widening(x.producer()) ? x.producer()->input(0) : cast(x, narrow_);
  }

  Rewrite in_narrow_type(const Node& node) const {
    if (!touches(node) || is_widening(&node) || node.op == Op::BITCAST) return no_match;
    if (node.op == Op::CAST) {
      const DType dtype = node.output().dtype();
      const bool is_at_edge = is_wide(node.input(0)) && dtype == narrow_ && !is_widening(node.input(0).producer());
      return is_at_edge ? no_match : cast(cast(narrowed(node.input(0)), dtype == wide_ ? narrow_ : dtype), dtype);
    }
    Operation operation = node;
    for (const char* field : {"output_type", "out_type", "idx_out_type"}) {
      if (operation.options.has(field) && node.option<DType>(field) == wide_) operation.options.set({field, narrow_});
    }
    std::vector<Value> inputs = node.inputs();
    for (Value& x : inputs) x = narrowed(x);
    std::vector<Type> types;
    for (const Value y : node.outputs()) types.push_back(is_wide(y) ? Type{narrow_, y.type().shape} : y.type());
    // WHERE has only an int64 result.
    if (node.op == Op::WHERE) return inputs == node.inputs() ? no_match : remake(node, inputs);
    std::vector<Value> results = add_node(node.graph(), operation, inputs, types);
    for (size_t i = 0; i < results.size(); ++i) {
      if (node.output(i).has_rank()) known_to_be(results[i], node.output(i).shape());
      results[i] = cast(results[i], node.output(i).dtype());
    }
    return results;
  }

  void narrow_edges(Graph& graph) {
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      const Value old = graph.inputs()[i];
      if (!is_wide(old)) continue;
      const Value input = graph.add_tensor({narrow_, old.type().shape});
      input.tensor().origin = old.origin();
      graph.set_input(i, input);
      graph.build_at({}, 0);
      graph.redirect(old, cast(input, wide_));
      record(graph, Side::Input, i, old.name());
    }
    for (size_t i = 0; i < graph.outputs().size(); ++i) {
      const auto [name, old] = graph.outputs()[i];
      if (!is_wide(old)) continue;
      graph.build_at(old.producer() ? old.producer()->origin : NodeOrigin(), UINT32_MAX);
      graph.set_output(i, {name, narrowed(old)});
      record(graph, Side::Output, i, name);
    }
    graph.erase_dead_nodes();
  }

  void record(const Graph& graph, Side side, size_t position, const std::string& name) {
    if (&graph != &model_.main()) return;
    model_.interface_changes.push_back({side, position, InterfaceChange::Retyped{wide_, narrow_}});
    note(cat(side == Side::Input ? "input '" : "output '", name, "' is ", narrow_, ", and not ", wide_,
             " as in the source"));
  }

  void note(std::string message) { model_.report(Severity::Note, {}, std::move(message)); }

  Model& model_;
  DType wide_, narrow_;
};

}  // namespace

void narrow_types(Model& model, const Judge& judge) {
  for (const DType wide : judge.target().narrowed) {
    Narrowing narrowing(model, wide);
    const auto has_trouble = [&](const Node& node) {
      return !node.is_erased() && narrowing.touches(node) && judge(node).grade != Grade::Runs;
    };
    const auto any_trouble = [&](Graph* graph) { return std::ranges::any_of(graph->all_nodes(), has_trouble); };
    // The edges keep their type if the target can cast it.
    Model trial;
    const Value sample = trial.main().add_input({}, {wide, Shape{1}});
    const bool keeps_edges = judge(*cast(sample, DType::FLOAT32).producer()).grade == Grade::Runs;
    const auto is_wide_output = [&](const Output& output) { return narrowing.is_wide(output.value); };
    const bool has_wide_edge =
        std::ranges::any_of(model.main().outputs(), is_wide_output) ||
        std::ranges::any_of(model.main().inputs(), [&](Value x) { return narrowing.is_wide(x); });
    const bool is_needed = std::ranges::any_of(model.live_graphs(), any_trouble) || (has_wide_edge && !keeps_edges);
    if (is_needed && !narrowing.would_lose_bits()) narrowing.run(keeps_edges);
  }
}

void read_bytes_as_quantized(Model& model, const Judge& judge) {
  Graph& graph = model.main();
  graph.build_at({}, 0);
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Value old = graph.inputs()[i];
    // The CAST that an edit has added is also spared a fallback.
    const bool is_retyped = change_to<InterfaceChange::Retyped>(model.interface_changes, Side::Input, i) != nullptr;
    const auto is_refused = [&](const Use& use) {
      const Grade grade = judge(*use.node).grade;
      return grade == Grade::Refused || (is_retyped && grade == Grade::FallsBack);
    };
    if (kind_of(old.type()) != kUint8 || old.is_output() || std::ranges::none_of(old.uses(), is_refused)) continue;
    const Value input = graph.add_tensor({DType::UINT8, old.type().shape, quantization_of({1}, {0})});
    input.tensor().origin = old.origin();
    graph.set_input(i, input);
    const Value reals = make(Op::DEQUANTIZE, {input});
    for (const Use use : std::vector(old.uses().begin(), old.uses().end())) {
      if (is_retyped && use.node->op == Op::CAST)
        graph.redirect(use.node->output(), cast(reals, use.node->output().dtype()));
    }
    graph.redirect(old, cast(reals, DType::UINT8));
    graph.erase_dead_nodes();
  }
}

void give_scalar_inputs_an_axis(Model& model) {
  Graph& graph = model.main();
  graph.build_at({}, 0);
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Value old = graph.inputs()[i];
    if (old.type().shape != Shape{}) continue;
    const Value input = graph.add_tensor(old.type().with_shape(Shape{1}));
    input.tensor().origin = old.origin();
    graph.set_input(i, input);
    if (old.is_read()) graph.redirect(old, reshape(input, {}));
    model.interface_changes.push_back({Side::Input, i, InterfaceChange::AxisAdded()});
    model.report(Severity::Note, {},
                 cat("input '", old.name(), "' has the shape [1], and is no scalar as in the source"));
  }
}

}  // namespace circlet::targets
