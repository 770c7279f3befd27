#include "formats/onnx/lowerings/repeat.h"

#include <algorithm>

#include "builder/indices.h"
#include "formats/onnx/lowerings/subgraph.h"

namespace circlet::onnx {
namespace {

// How far a loop may be unrolled.
struct Allowance {
  int64_t iterations;
  size_t source_nodes;
};
constexpr Allowance kByChoice{.iterations = 16, .source_nodes = 4096};
// For a loop that cannot be a WHILE.
constexpr Allowance kOfNecessity{.iterations = 1024, .source_nodes = SIZE_MAX};

std::optional<bool> truth_or_yes(Value condition) { return condition ? known_truth(condition) : true; }

// Absent if the loop does not end within the allowance, as far as can be told when converting.
std::optional<LoopResults> unroll(Graph& graph, const LoopPlan& plan, Allowance most) {
  const size_t nodes_before = graph.model().source_nodes.size();
  const Attempt attempt(graph.model());
  LoopResults state{.carried = plan.initial, .goes_on = plan.starts};
  std::vector<std::vector<Value>> scanned;
  for (int64_t index = 0;; ++index) {
    const std::optional<bool> goes_on = truth_or_yes(state.goes_on);
    if (plan.trips == Size(index) || goes_on == false) break;
    if (graph.model().source_nodes.size() - nodes_before > most.source_nodes) return std::nullopt;
    const bool surely_runs = goes_on.has_value() && (!plan.trips || always_at_least(*plan.trips, index + 1));
    if (!surely_runs || index == most.iterations) return std::nullopt;
    state = plan.body({.graph = graph,
                       .capture = std::identity(),
                       .index = integers(graph, {index}, Dims{}),
                       .carried = state.carried});
    if (attempt.has(Severity::Error)) fail("its body has an error in iteration ", index);
    if (attempt.has(Severity::Unsupported)) return std::nullopt;
    scanned.resize(state.scanned.size());
    for (size_t i = 0; i < scanned.size(); ++i) scanned[i].push_back(state.scanned[i]);
  }
  state.scanned.clear();
  for (const std::vector<Value>& steps : scanned) state.scanned.push_back(stack(steps, 0));
  return state;
}

// Builds a WHILE. All that its body sees must be a loop variable, so those are, in order: the index, the carried
// values, perhaps a flag and a limit for the condition, a buffer for each scanned result, and what the body captures.
// Each has a value before the loop, one as an iteration starts and one as it ends.
class While {
 public:
  While(Graph& outer, const LoopPlan& plan)
      : outer_(outer),
        plan_(plan),
        body_(outer, plan.name + "/body"),
        index_(body_.parameter({DType::INT32, Shape{}})) {
    add(scalar(outer, 0, DType::INT32), index_, index_ + 1);
  }

  // Returns whether the body gives back what `types` cover, and otherwise widens them.
  bool lower_body(std::vector<Type>& types) {
    Bindings carried = plan_.initial;
    for (size_t i = 0; i < types.size(); ++i) {
      carried[i].value = body_.parameter(types[i]);
      carried[i].value.tensor().resized = plan_.initial[i].value.tensor().resized;
    }
    step_ = plan_.body({.graph = body_.graph(), .capture = body_.capturer(), .index = index_, .carried = carried});
    bool settled = true;
    for (size_t i = 0; i < types.size(); ++i) {
      const Value next = step_.carried[i].value;
      if (!next || next.dtype() != types[i].dtype) fail("its body changes the type of loop variable number ", i + 1);
      const bool has_widened = widen(types[i], next.type());
      if (has_widened) settled = false;
      add(plan_.initial[i].value, carried[i].value, next);
    }
    return settled;
  }

  LoopResults finish() {
    const bool is_counted = plan_.trips && truth_or_yes(plan_.starts) == true && truth_or_yes(step_.goes_on) == true;
    std::optional<size_t> flag;
    if (!is_counted) {
      flag = add(as_flag(outer_, plan_.starts), body_.parameter({DType::BOOL, Shape{}}),
                 as_flag(body_.graph(), step_.goes_on));
    }
    std::optional<size_t> limit;
    if (plan_.trips && !plan_.trips->is_constant()) {
      const Value trips = body_.parameter({DType::INT32, Shape{}});
      limit = add(size_value(outer_, *plan_.trips), trips, trips);
    }
    std::vector<Collector> collectors;
    for (const Value item : step_.scanned) {
      const bool is_planned = is_counted && always_at_least(*plan_.trips, 1) && is_known(item.shape());
      collectors.push_back(is_planned ? shift_in(item) : append(item));
    }
    for (const auto& [outer, inner] : body_.arguments_for(next_)) add(outer, inner, inner);
    body_.close(current_, next_);

    Operation operation(Op::WHILE);
    operation.subgraphs = {&condition(flag, limit), &body_.graph()};
    std::vector<Type> types;
    for (const Value variable : current_) types.push_back(variable.type());
    const std::vector<Value> last = call_subgraphs(outer_, std::move(operation), initial_, types);

    LoopResults results{step_.carried};
    for (size_t i = 0; i < results.carried.size(); ++i) results.carried[i].value = last[1 + i];
    const Size count = is_counted ? *plan_.trips : as_size(last[0], kNotNegative);
    for (const Collector& collect : collectors) results.scanned.push_back(collect(last, count));
    return results;
  }

 private:
  // Makes a scanned result from the variables' last values and the number of iterations.
  using Collector = std::function<Value(const std::vector<Value>&, const Size&)>;

  static Value as_flag(Graph& graph, Value condition) {
    return condition ? reshape(condition, {}) : scalar(graph, 1, DType::BOOL);
  }

  // Returns the new variable's position.
  size_t add(Value initial, Value current, Value next) {
    initial_.push_back(initial);
    current_.push_back(current);
    next_.push_back(next);
    return next_.size() - 1;
  }

  // ONE imports no operator that updates a slice. A buffer that moves up one place each time keeps its shape.
  Collector shift_in(Value item) {
    Shape shape = item.shape();
    shape.insert(shape.begin(), *plan_.trips);
    const Value buffer = body_.parameter({item.dtype(), shape});
    const Value shifted = slice_axis(concat({buffer, unsqueeze(item, {0})}, 0), 0, 1, *plan_.trips);
    const size_t slot = add(fill(shape, scalar(outer_, 0, item.dtype())), buffer, shifted);
    return [=](const std::vector<Value>& last, const Size&) { return last[slot]; };
  }

  // The buffer is flat, since the item's sizes may be known only inside the body.
  Collector append(Value item) {
    const Value buffer = body_.parameter({item.dtype(), unknown_shape(1)});
    const Value longer = concat({buffer, flatten(item)}, 0);
    const size_t slot = add(filled(outer_, {0}, 0, item.dtype()), buffer, longer);
    std::map<int64_t, size_t> measured;
    for (int64_t axis = 0; axis < item.rank(); ++axis) {
      if (item.size(axis).is_known()) continue;
      measured[axis] = add(integers(outer_, {0}), body_.parameter({DType::INT32, Shape{1}}),
                           sizes_value(body_.graph(), {item.size(axis)}));
    }
    return [=](const std::vector<Value>& last, const Size& count) {
      Shape shape = item.shape();
      for (const auto& [axis, size] : measured) shape[axis] = as_size(last[size], kNotNegative);
      shape.insert(shape.begin(), count);
      return reshape(last[slot], shape);
    };
  }

  Graph& condition(std::optional<size_t> flag, std::optional<size_t> limit) {
    Subgraph test(outer_, plan_.name + "/condition");
    std::vector<Value> variables;
    for (const Value variable : current_) variables.push_back(test.parameter(variable.type()));
    Value goes_on = flag ? variables[*flag] : Value();
    if (plan_.trips) {
      const Value within = less(variables[0], limit ? variables[*limit] : size_value(test.graph(), *plan_.trips));
      goes_on = flag ? logical_and(within, goes_on) : within;
    }
    test.close(variables, {goes_on});
    return test.graph();
  }

  Graph& outer_;
  const LoopPlan& plan_;
  Subgraph body_;
  Value index_;
  LoopResults step_;
  std::vector<Value> initial_, current_, next_;
};

LoopResults as_while(Graph& graph, const LoopPlan& plan) {
  std::vector<Type> types;
  for (const Binding& variable : plan.initial) {
    if (!variable.value) {
      unsupported("it carries a sequence or an optional, so it must end within ", kOfNecessity.iterations,
                  " iterations, at a point that is known when converting. Fixing the input shapes may settle that");
    }
    types.push_back(variable.value.type());
  }
  // Each round makes a size or a rank unknown, so this ends.
  for (;;) {
    Attempt attempt(graph.model());
    While loop(graph, plan);
    const bool settled = loop.lower_body(types);
    if (attempt.has(Severity::Error)) fail("its body has an error");
    if (attempt.has(Severity::Unsupported)) unsupported("its body has nodes that cannot be lowered");
    if (settled) return loop.finish();
    attempt.withdraw();
  }
}

}  // namespace

LoopResults repeat(Graph& graph, const LoopPlan& plan) {
  Attempt attempt(graph.model());
  // Without an iteration, only a WHILE's body can tell the types of what would be scanned.
  const bool runs = plan.trips != Size(0) && truth_or_yes(plan.starts) != false;
  const bool may_be_short = runs && (!plan.trips || always_at_least(kByChoice.iterations, *plan.trips));
  if (may_be_short) {
    if (auto results = unroll(graph, plan, kByChoice)) return *std::move(results);
  }
  attempt.withdraw();
  try {
    return as_while(graph, plan);
  } catch (const Unsupported&) {
    const std::vector<Problem> reasons = attempt.withdraw();
    if (auto results = unroll(graph, plan, kOfNecessity)) return *std::move(results);
    attempt.withdraw();
    std::ranges::copy(reasons, std::back_inserter(graph.model().problems));
    throw;
  }
}

}  // namespace circlet::onnx
