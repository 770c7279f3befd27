#include "run/executor.h"

#include <chrono>

#include "custom/spell_out.h"
#include "ops/encoding.h"
#include "ops/kernel_call.h"
#include "ops/prepared_node.h"
#include "run/inputs.h"
#include "support/limits.h"

namespace circlet {
namespace {

using Clock = std::chrono::steady_clock;
constexpr uint32_t kNoSlot = UINT32_MAX;

// An error that already names its node.
struct NodeError : Error {
  using Error::Error;
};

std::string describe(const Node& node) {
  const SourceNode* source = main_source(node);
  return source ? cat("'", source->name, "' (", source->op, ")") : node.name();
}

bool is_true(const Array& condition) {
  if (!condition || condition.count() != 1)
    fail("its condition has the shape ", condition.dims(), ", and not one element");
  return condition.cast(DType::BOOL).data<bool>()[0];
}

// A constant, or one as DEQUANTIZE or DENSIFY expands it.
bool is_fixed_value(Value x) {
  const Node* node = x ? x.producer() : nullptr;
  if (!node) return !x || (x.tensor().data && !x.tensor().is_variable);
  return (node->op == Op::DEQUANTIZE || node->op == Op::DENSIFY) && is_fixed_value(node->input(0));
}

// The value of a tensor that no node computes: a constant's data, or zeros for a variable.
Array whole_value(const Tensor& tensor) {
  if (tensor.data)
    return tensor.sparsity ? densified(tensor.data->load(), *tensor.sparsity, tensor.type()) : tensor.data->load();
  const bool is_empty = tensor.type().is_fixed() && product(*tensor.type().shape) == 0;
  if (!tensor.type().is_fixed() || !(tensor.is_variable || is_empty))
    fail("nothing gives the tensor '", tensor.origin.name, "' a value");
  return ops::filled_like(ops::zero_of(tensor.type()), to_dims(*tensor.type().shape));
}

// Builds the operator's definition for these very arrays, and runs that. An empty one is a constant of the node's.
std::vector<Array> run_spelled_out(const Node& node, const std::vector<Array>& operands) {
  Model model;
  Graph& graph = model.main();
  std::vector<Value> values;
  std::vector<Array> inputs;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Array& array = operands[i];
    const Value x = node.input(i);
    // A single number may shape the definition, as a sample rate does.
    if (!array || array.count() == 1) {
      values.push_back(x ? graph.add_constant(array ? array : whole_value(x.tensor()), x.type().quantization) : x);
      continue;
    }
    values.push_back(graph.add_input({}, {array.dtype(), to_shape(array.dims()), x.type().quantization}));
    inputs.push_back(array);
  }
  for (const Value result : spell_out(node, values)) graph.add_output({}, result);
  return run(model, inputs);
}

}  // namespace

// A graph's nodes in order, with each computed tensor given a slot.
struct Executor::Plan {
  struct Step {
    const Node* node;
    std::vector<uint32_t> inputs;  // kNoSlot for what is omitted, constant or variable.
    std::vector<uint32_t> freed;   // The slots that no later step reads.
    ops::Positions fixed{0};       // The inputs that are the same in every run.
    bool gives_weights = false;    // It only expands a constant.
    // Within the budget: the node as it is prepared, or the weights that it gives.
    std::unique_ptr<PreparedNode> prepared;
    Array weights;
  };

  explicit Plan(const Graph& graph) {
    std::unordered_map<const Tensor*, uint32_t> slots;
    std::vector<size_t> last_step;  // For each slot, the last step that needs it.
    const auto add = [&](Value x) {
      slots[&x.tensor()] = static_cast<uint32_t>(last_step.size());
      last_step.push_back(steps.size());
    };
    const auto use = [&](Value x) {
      const auto slot = x ? slots.find(&x.tensor()) : slots.end();
      if (slot == slots.end()) return kNoSlot;
      last_step[slot->second] = steps.size();
      return slot->second;
    };
    std::ranges::for_each(graph.inputs(), add);
    for (const Node* node : graph.schedule()) {
      Step step{node};
      for (const Value x : node->inputs()) {
        // The last bit stands for all later inputs too.
        if (is_fixed_value(x) && step.inputs.size() < 63) step.fixed.bits |= uint64_t{1} << step.inputs.size();
        step.inputs.push_back(use(x));
      }
      step.gives_weights = !node->outputs().empty() && is_fixed_value(node->output());
      std::ranges::for_each(node->outputs(), add);
      steps.push_back(std::move(step));
    }
    for (const Output& output : graph.outputs()) outputs.push_back(use(output.value));
    for (uint32_t slot = 0; slot < last_step.size(); ++slot) {
      if (last_step[slot] < steps.size()) steps[last_step[slot]].freed.push_back(slot);
    }
  }

  // The graph's inputs have the first slots, and the results of the steps the following ones.
  std::vector<Step> steps;
  std::vector<uint32_t> outputs;
};

class Executor::Run {
 public:
  Run(Executor& executor, const RunHooks& hooks) : executor_(executor), hooks_(hooks) {}

  std::vector<Array> call(const Graph& graph, std::vector<Array> slots) {
    ++depth_;
    if (depth_ > limits::kNesting) fail("subgraphs are nested more than ", limits::kNesting, " deep");
    if (slots.size() != graph.inputs().size())
      fail("it passes ", slots.size(), " values to a subgraph that takes ", graph.inputs().size());
    Plan& plan = executor_.plan_of(graph);
    size_t done = 0;
    for (Plan::Step& step : plan.steps) {
      std::vector<Array> results = timed(step, slots);
      if (hooks_.observe) hooks_.observe(*step.node, operands(step, slots), results);
      const bool goes_on = !hooks_.intercept || hooks_.intercept(*step.node, results);
      if (!goes_on && depth_ == 1) return {};
      for (Array& result : results) slots.push_back(std::move(result));
      for (const uint32_t slot : step.freed) slots[slot] = {};
      ++done;
      if (depth_ == 1 && hooks_.on_progress) hooks_.on_progress(done, plan.steps.size());
    }
    std::vector<Array> outputs;
    for (size_t i = 0; i < plan.outputs.size(); ++i) {
      outputs.push_back(plan.outputs[i] == kNoSlot ? held(graph.outputs()[i].value.tensor()) : slots[plan.outputs[i]]);
    }
    --depth_;
    return outputs;
  }

 private:
  Array held(const Tensor& tensor) const {
    const auto variable = variables_.find(&tensor);
    return variable != variables_.end() ? variable->second : whole_value(tensor);
  }

  std::vector<Array> operands(const Plan::Step& step, const std::vector<Array>& slots) {
    // A kernel reads a constant by itself, so that is passed as an empty Array.
    const bool reads_constants = step.node->subgraphs.empty() && !facts(step.node->op).stateful;
    std::vector<Array> arrays(step.inputs.size());
    for (size_t i = 0; i < arrays.size(); ++i) {
      const Value x = step.node->input(i);
      if (step.inputs[i] != kNoSlot)
        arrays[i] = slots[step.inputs[i]];
      else if (x && !(reads_constants && x.tensor().data && !x.tensor().is_variable))
        arrays[i] = held(x.tensor());
    }
    return arrays;
  }

  std::vector<Array> timed(Plan::Step& step, std::vector<Array>& slots) {
    const Node& node = *step.node;
    const Clock::time_point start = hooks_.on_node ? Clock::now() : Clock::time_point();
    const Clock::duration before = accounted_;
    std::vector<Array> results;
    try {
      std::vector<Array> arrays = operands(step, slots);
      // The node is then the only owner of what it reads last.
      for (const uint32_t slot : step.freed) {
        if (slot < slots.size() && !hooks_.observe) slots[slot] = {};
      }
      results = perform(step, std::move(arrays));
      if (results.size() != node.outputs().size())
        fail("it has ", node.outputs().size(), " outputs, but gives ", results.size());
    } catch (const NodeError&) {
      throw;
    } catch (const Error& error) {
      throw NodeError(cat("cannot run ", describe(node), ": ", error.what()));
    }
    if (hooks_.on_node) {
      const Clock::duration in_subgraphs = accounted_ - before;
      const std::chrono::duration<double> own = Clock::now() - start - in_subgraphs;
      hooks_.on_node(node, results, own.count());
      accounted_ = before + (Clock::now() - start);
    }
    return results;
  }

  std::vector<Array> perform(Plan::Step& step, std::vector<Array> inputs) {
    const Node& node = *step.node;
    switch (node.op) {
      case Op::IF: {
        const bool holds = is_true(inputs.at(0));
        inputs.erase(inputs.begin());
        return call(*node.subgraphs.at(holds ? 0 : 1), std::move(inputs));
      }
      case Op::WHILE:
        return loop(node, std::move(inputs));
      case Op::CALL:
      case Op::STABLEHLO_COMPOSITE:
        return call(*node.subgraphs.at(0), std::move(inputs));
      case Op::CALL_ONCE: {
        const bool is_first_time = called_.insert(node.subgraphs.at(0)).second;
        if (!is_first_time) return {};
        return call(*node.subgraphs[0], {});
      }
      case Op::VAR_HANDLE:
        return {handle(node)};
      case Op::READ_VARIABLE:
        if (!resource(inputs)) fail("it reads a variable that has not been assigned");
        return {resource(inputs)};
      case Op::ASSIGN_VARIABLE:
        if (inputs.size() != 2) fail("it has ", inputs.size(), " inputs, and takes 2");
        resource(inputs) = inputs[1];
        return {};
      default:
        break;
    }
    if (can_spell_out(node)) return run_spelled_out(node, inputs);
    StateUpdates updates;
    std::vector<Array> results = compute(step, inputs, updates);
    for (auto& [index, value] : updates) {
      if (node.input(index).tensor().is_variable) variables_[&node.input(index).tensor()] = std::move(value);
    }
    return results;
  }

  std::vector<Array> compute(Plan::Step& step, std::span<Array> inputs, StateUpdates& updates) {
    if (step.prepared) return step.prepared->run(inputs, &updates);
    if (step.weights) return {step.weights};
    const uint64_t bytes = PreparedNode::fixed_bytes(*step.node, step.fixed);
    const bool is_kept = bytes <= executor_.limits_.cached_weight_bytes - executor_.cached_bytes_;
    auto prepared = std::make_unique<PreparedNode>(*step.node, step.fixed, is_kept);
    std::vector<Array> results = prepared->run(inputs, &updates);
    if (!is_kept) return results;
    executor_.cached_bytes_ += bytes;
    if (step.gives_weights)
      step.weights = results.at(0);
    else
      step.prepared = std::move(prepared);
    return results;
  }

  std::vector<Array> loop(const Node& node, std::vector<Array> carried) {
    while (is_true(call(*node.subgraphs.at(0), carried).at(0))) {
      if (iterations_ >= executor_.limits_.loop_iterations) fail("it has not ended after ", iterations_, " rounds");
      ++iterations_;
      carried = call(*node.subgraphs.at(1), std::move(carried));
    }
    return carried;
  }

  // A resource is passed about as its number.
  Array handle(const Node& node) {
    const std::pair name(node.option<std::string>("container"), node.option<std::string>("shared_name"));
    const int64_t number = handles_.try_emplace(name, std::ssize(handles_)).first->second;
    return Array::of<int64_t>({number}, {});
  }

  Array& resource(const std::vector<Array>& inputs) {
    if (inputs.empty() || inputs[0].count() != 1) fail("its first input is not the handle of a variable");
    return resources_[inputs[0].to_vector<int64_t>()[0]];
  }

  Executor& executor_;
  const RunHooks& hooks_;
  std::unordered_map<const Tensor*, Array> variables_;
  std::map<std::pair<std::string, std::string>, int64_t> handles_;
  std::map<int64_t, Array> resources_;
  std::set<const Graph*> called_;
  Clock::duration accounted_{};  // What has been put down to nodes so far.
  int64_t iterations_ = 0;
  int depth_ = 0;
};

Executor::Executor(Model& model, RunLimits limits) : model_(model), limits_(limits) {}

Executor::~Executor() = default;

Executor::Plan& Executor::plan_of(const Graph& graph) {
  std::unique_ptr<Plan>& plan = plans_[&graph];
  if (!plan) plan = std::make_unique<Plan>(graph);
  return *plan;
}

std::vector<Array> Executor::run(std::span<const Array> inputs, const RunHooks& hooks) {
  check_inputs(model_.main(), inputs);
  return Run(*this, hooks).call(model_.main(), {inputs.begin(), inputs.end()});
}

std::vector<Array> run(Model& model, std::span<const Array> inputs, const RunHooks& hooks) {
  return Executor(model, RunLimits::for_one_run(model)).run(inputs, hooks);
}

}  // namespace circlet
