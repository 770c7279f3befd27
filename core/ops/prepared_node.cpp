#include "ops/prepared_node.h"

#include "ops/run_kernel.h"

namespace circlet {

using namespace ops;

PreparedNode::PreparedNode(const Node& node, Positions fixed, bool is_kept)
    : node_(node), fixed_(fixed), keeps_constants_(is_kept), constants_(node.inputs().size()) {}

uint64_t PreparedNode::fixed_bytes(const Node& node, Positions fixed) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value x = node.input(i);
    if (!x || !fixed.contains(i) || !x.type().is_fixed()) continue;
    // Weights are packed as floats, unless the layer computes on integers.
    const DType held = node.outputs().empty() || is_float(node.output().dtype()) ? DType::FLOAT32 : DType::INT16;
    bytes += element_count(to_dims(x.shape())) * std::max(byte_width(x.dtype()), byte_width(held));
  }
  return bytes;
}

bool PreparedNode::is_ready_for(std::span<const Array> inputs) const {
  for (size_t i = 0; i < dims_.size(); ++i) {
    if (!fixed_.contains(i) && inputs[i].dims() != dims_[i]) return false;
  }
  return !dims_.empty();
}

std::vector<Array> PreparedNode::run(std::span<Array> inputs, StateUpdates* updates) {
  if (!is_ready_for(inputs)) {
    results_.reset();
    kernel_ = nullptr;
    dims_.clear();
    for (const Array& input : inputs) dims_.push_back(input.dims());
  }
  if (!kernel_) return run_unprepared(inputs, updates);
  std::vector<Array> results;
  results.push_back(run_prepared(inputs));
  return results;
}

Array PreparedNode::run_prepared(std::span<Array> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (constants_[i]) inputs[i] = constants_[i];
  }
  return kernel_(inputs);
}

std::vector<Array> PreparedNode::run_unprepared(std::span<Array> inputs, StateUpdates* updates) {
  if (!node_.opaque_reason.empty()) unsupported(node_.opaque_reason);
  if (node_.verbatim) unsupported("Circlet cannot run ", node_.name(), " with this kind of quantization");
  const Resolved resolved(node_);
  if (!has_kernel(resolved.entry())) unsupported("Circlet cannot run ", node_.name());
  const Entry& entry = *resolved.entry();
  const Positions taken = entry.evaluator.takes.value_or(entry.data_inputs);

  Operands operands(std::vector<Value>(inputs.size()));
  bool only_data_varies = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value x = node_.input(i);
    if (!x) continue;
    // Weights are packed straight from their file, and need not be held twice.
    const bool is_packed = entry.layer && entry.layer->weights == i && entry.evaluator.prepare;
    if (!inputs[i] && !constants_[i] && !is_packed && keeps_constants_ && !x.tensor().sparsity)
      constants_[i] = x.tensor().data.value().load();
    const Array& array = inputs[i] || x.tensor().sparsity ? inputs[i] : constants_[i];
    set_operand(operands, i, array ? array : x.tensor().data.value(), x.type(), x.tensor().sparsity.get());
    only_data_varies = only_data_varies && (fixed_.contains(i) || taken.contains(i));
  }
  const Call call(resolved.operation(), operands.values());
  std::vector<Type> declared;
  for (const Value output : node_.outputs()) declared.push_back(output.type());
  const std::vector<Type> types = results_ ? *results_ : result_types(entry, call, declared);
  KernelCall op(call, types);
  op.fixed = fixed_.bits;
  if (only_data_varies && !results_) {
    if (std::ranges::all_of(declared, &Type::is_fixed)) results_ = types;
    kernel_ = prepared_kernel(entry, op);
    if (kernel_) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        const bool is_lacking = op.has(i) && (!inputs[i] || node_.input(i).tensor().sparsity);
        if (is_lacking && entry.data_inputs.contains(i)) constants_[i] = op.array(i);
      }
      return {run_prepared(inputs)};
    }
  }

  Arrays results = run_kernel(entry, op);
  size_t next = declared.size();
  for (size_t i = 0; updates && i < inputs.size() && next < results.size(); ++i) {
    if (!node_.input(i) || !entry.evaluator.state.contains(i)) continue;
    updates->emplace_back(i, results[next]);
    ++next;
  }
  results.resize(declared.size());
  return results;
}

std::vector<Array> evaluate(const Node& node, std::span<const Array> inputs, StateUpdates* updates) {
  std::vector<Array> operands(inputs.begin(), inputs.end());
  return PreparedNode(node, kAllInputs, /*is_kept=*/false).run(operands, updates);
}

}  // namespace circlet
