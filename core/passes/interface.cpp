#include "passes/interface.h"

#include <algorithm>

#include "builder/movement.h"
#include "passes/names.h"

namespace circlet::passes {
namespace {

const Permutation kToNhwc{0, 2, 3, 1};

bool is_image(Value value) { return value.has_rank() && value.rank() == 4; }

Value tensor_named(Model& model, std::string_view name) {
  for (const SourceTensor& tensor : model.source_tensors) {
    if (tensor.name == name && tensor.value) return tensor.value;
  }
  for (Tensor& tensor : model.main().all_tensors()) {
    if (!name.empty() && tensor.name == name) return Value(&tensor);
  }
  fail("--change_outputs names '", name, "', but the model has no such tensor");
}

void substitute_all(std::optional<Shape>& sizes, const Substitution& lookup) {
  if (!sizes) return;
  for (Size& size : *sizes) size = substitute(size, lookup);
}

}  // namespace

int64_t fix_batch(Model& model) {
  std::vector<Size> batches;
  for (const Value input : model.main().inputs()) {
    if (input.has_rank() && input.rank() > 0 && input.size(0).atom()) batches.push_back(input.size(0));
  }
  const Substitution lookup = [&](const Atom& atom) -> std::optional<Size> {
    const auto is_it = [&](const Size& batch) {
      return batch.atom()->kind == atom.kind && batch.atom()->name == atom.name && batch.atom()->id == atom.id;
    };
    return std::ranges::any_of(batches, is_it) ? std::optional<Size>(1) : std::nullopt;
  };
  for (const Condition& condition : model.main().conditions.recorded()) {
    const Condition fixed = condition.substituted(lookup);
    if (fixed.never_holds()) fail("the model cannot take a batch of 1: ", fixed.complaint());
  }
  for (Graph& graph : model.graphs) {
    for (Tensor& tensor : graph.all_tensors()) {
      substitute_all(tensor.type.shape, lookup);
      substitute_all(tensor.elements, lookup);
    }
  }
  return std::ssize(batches);
}

void change_outputs(Model& model, std::string_view names) {
  Graph& graph = model.main();
  const std::vector<std::string_view> parts = split_text(names, ',');
  if (parts.size() != graph.outputs().size()) {
    fail("--change_outputs names ", parts.size(), " tensors, but the model has ", graph.outputs().size(), " outputs");
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string name(trimmed(parts[i]));
    const Value value = tensor_named(model, name);
    if (value.producer() && value.producer()->is_erased())
      fail("--change_outputs names '", name, "', which no output needs");
    graph.set_output(i, {name, value});
  }
}

int64_t make_inputs_nhwc(Model& model) {
  Graph& graph = model.main();
  graph.build_at({}, 0);
  int64_t changed = 0;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Value old = graph.inputs()[i];
    if (!is_image(old)) continue;
    if (old.type().is_per_axis() || old.tensor().is_variable)
      unsupported("the input ", old.name(), " cannot be made NHWC");
    const Value input = graph.add_tensor(old.type().with_shape(permuted(old.shape(), kToNhwc)), old.name());
    graph.set_input(i, input);
    graph.redirect(old, transpose(input, inverse(kToNhwc)));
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
    graph.build_at(producer ? producer->origins : Origins(), producer ? producer->position : 0);
    const Value output = transpose(old, kToNhwc);
    output.tensor().name = transposed_name(old.name(), kToNhwc);
    graph.set_output(i, {name, output});
    ++changed;
  }
  return changed;
}

}  // namespace circlet::passes
