// If. A condition that the shapes decide leaves only its branch; any other gives an IF.
#include <algorithm>

#include "formats/onnx/lowering.h"
#include "formats/onnx/lowerings/subgraph.h"

namespace circlet::onnx {
namespace {

std::string branch_name(bool truth) { return truth ? "then_branch" : "else_branch"; }

// One branch, lowered into a graph of its own. Its problems are held back.
struct Branch {
  Branch(const Lowering& g, bool truth) : subgraph(g.graph(), cat(g.node().label(), "/", branch_name(truth))) {
    Attempt attempt(g.graph().model());
    results = Scope(g.scope(), g.subgraph(branch_name(truth)), subgraph.graph(), subgraph.capturer()).run({});
    for (const Binding& result : results) {
      if (result.value) tensors.push_back(result.value);
      if (result.sequence) tensors.insert(tensors.end(), result.sequence->begin(), result.sequence->end());
    }
    problems = attempt.withdraw();
  }

  const Problem* error() const {
    const auto found = std::ranges::find(problems, Severity::Error, &Problem::severity);
    return found == problems.end() ? nullptr : &*found;
  }

  Subgraph subgraph;
  Bindings results;
  std::vector<Value> tensors;
  std::vector<Problem> problems;
};

Bindings take_branch(const Lowering& g, bool truth) { return Scope(g.scope(), g.subgraph(branch_name(truth))).run({}); }

// Takes one branch whatever the condition. A run that needs the other stops at a GATHER that is out of range.
Bindings assume_branch(const Lowering& g, bool truth, const std::string& why) {
  g.warn(cat("only its ", branch_name(truth), " is converted, since ", why, ". A run in which '", g.input_name(0),
             "' is ", truth ? "false" : "true", " stops with an index out of range"));
  const Value condition = reshape(g.input(0), {});
  const Value index = cast(truth ? logical_not(condition) : condition, DType::INT32);
  Bindings results = take_branch(g, truth);
  for (Binding& result : results) {
    if (!result.value) unsupported("its branches give sequences, and ", why);
    result.value = gather(unsqueeze(result.value, {0}), index, 0);
  }
  return results;
}

bool depends_on_sizes_alone(Value condition) {
  constexpr int kMostSteps = 64;
  std::vector<Value> pending{condition};
  for (int step = 0; !pending.empty() && step < kMostSteps; ++step) {
    const Value value = pending.back();
    pending.pop_back();
    if (!value || value.constant() || value.producer_if(Op::SHAPE) || (value.elements() && is_known(*value.elements())))
      continue;
    if (!value.producer()) return false;
    std::ranges::copy(value.producer()->inputs(), std::back_inserter(pending));
  }
  return pending.empty();
}

// Whether the then_branch is the one with the lower rank. Absent if the ranks agree.
std::optional<bool> squeezing_branch(const Branch& yes, const Branch& no) {
  for (size_t i = 0; i < yes.tensors.size(); ++i) {
    const Value a = yes.tensors[i];
    const Value b = no.tensors[i];
    if (a.has_rank() && b.has_rank() && a.rank() != b.rank()) return a.rank() < b.rank();
  }
  return std::nullopt;
}

// Both branches of an IF take the same arguments, so each also gets those that only the other reads. Returns them.
std::vector<Value> close_branches(Branch& yes, Branch& no) {
  std::vector<Value> arguments;
  std::map<Value, std::array<Value, 2>> parameters;
  const std::array branches{&yes, &no};
  for (const size_t side : {0, 1}) {
    for (const auto& [outer, inner] : branches[side]->subgraph.arguments_for(branches[side]->tensors)) {
      if (!parameters.contains(outer)) arguments.push_back(outer);
      Value& parameter = parameters[outer][side];
      if (parameter) unsupported("it reads '", outer.name(), "' both as a tensor and as a size");
      parameter = inner;
    }
  }
  for (const size_t side : {0, 1}) {
    Subgraph& subgraph = branches[side]->subgraph;
    std::vector<Value> inputs;
    for (const Value argument : arguments) {
      const Value known = parameters[argument][side];
      inputs.push_back(known ? known : subgraph.parameter(argument.type()));
    }
    subgraph.close(inputs, branches[side]->tensors);
  }
  return arguments;
}

Bindings join_branches(const Lowering& g, Branch& yes, Branch& no) {
  std::vector<Type> types;
  for (size_t i = 0; i < yes.tensors.size(); ++i) {
    if (yes.tensors[i].dtype() != no.tensors[i].dtype()) {
      fail("one branch gives ", yes.tensors[i].type(), " where the other gives ", no.tensors[i].type());
    }
    widen(types.emplace_back(yes.tensors[i].type()), no.tensors[i].type());
  }
  std::vector<Value> inputs = close_branches(yes, no);
  inputs.insert(inputs.begin(), g.input(0));
  Operation operation(Op::IF);
  operation.subgraphs = {&yes.subgraph.graph(), &no.subgraph.graph()};
  const std::vector<Value> tensors = call_subgraphs(g.graph(), std::move(operation), std::move(inputs), types);

  Bindings results = yes.results;
  auto next = tensors.begin();
  for (Binding& result : results) {
    if (result.value) {
      result.value = *next;
      ++next;
    }
    if (result.sequence) {
      const auto end = next + std::ssize(*result.sequence);
      result.sequence = std::make_shared<const std::vector<Value>>(next, end);
      next = end;
    }
  }
  return results;
}

Bindings undecided_if(const Lowering& g) {
  Model& model = g.graph().model();
  Branch yes(g, /*truth=*/true);
  Branch no(g, /*truth=*/false);
  const bool only_one_fails = (yes.error() == nullptr) != (no.error() == nullptr);
  if (only_one_fails) {
    const Problem& error = *(yes.error() ? yes : no).error();
    const std::string where = error.source_node ? cat(" at '", model.source_nodes[*error.source_node].name, "'") : "";
    return assume_branch(g, !yes.error(), cat("the other cannot run on these shapes", where, " (", error.message, ")"));
  }
  const auto same_kind = [](const Binding& a, const Binding& b) {
    return !a.stacked && !b.stacked && !a.value == !b.value && !a.sequence == !b.sequence &&
           (!a.sequence || a.sequence->size() == b.sequence->size());
  };
  const bool alike = std::ranges::equal(yes.results, no.results, same_kind);
  // This is how PyTorch exports squeeze(dim) on an open size.
  const std::optional<bool> squeezes = alike ? squeezing_branch(yes, no) : std::nullopt;
  if (squeezes.has_value() && depends_on_sizes_alone(g.input(0))) {
    return assume_branch(g, *squeezes, "the rank of its result would otherwise depend on an open size");
  }
  for (const Branch* branch : {&yes, &no}) std::ranges::copy(branch->problems, std::back_inserter(model.problems));
  if (yes.error()) fail("both of its branches have errors");
  if (!alike) unsupported("the length of a sequence, or whether an optional is set, depends on its condition");
  return join_branches(g, yes, no);
}

Results if_then_else(Lowering& g) {
  g.ignore({"then_branch", "else_branch"});  // The one that is never taken.
  const std::optional<bool> truth = known_truth(g.input(0));
  if (truth && g.node().stored) g.graph().model().decided_branches[g.node().stored->begin] = *truth;
  const Bindings results = truth ? take_branch(g, *truth) : undecided_if(g);
  if (results.size() != g.output_count())
    fail("it has ", g.output_count(), " outputs, and its branch ", results.size());
  for (size_t i = 0; i < results.size(); ++i) g.set_result(i, results[i]);
  return {};
}

const Family kBranches{
    {"If", if_then_else,
     "A branch that cannot run on the given shapes, or that would leave a rank to an open size, is dropped with a "
     "warning; a run that needs it stops."},
};

}  // namespace
}  // namespace circlet::onnx
