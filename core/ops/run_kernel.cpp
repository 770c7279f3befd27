// Calls a kernel: converts the operands to its domain, applies the fused activation, and converts the results back.
#include <cmath>

#include "kernels/cast.h"
#include "ops/activation.h"
#include "ops/encoding.h"
#include "ops/entry.h"
#include "support/limits.h"

namespace circlet {
namespace {

using namespace ops;

bool is_real(const Type& type) { return type.is_quantized() || (is_float(type.dtype) && bit_width(type.dtype) <= 32); }

bool is_in_domain(Domain domain, const Type& type, bool is_result) {
  const bool converts = is_result ? can_cast(DType::FLOAT32, type.dtype) : can_cast(type.dtype, DType::FLOAT32);
  switch (domain) {
    case Domain::Bytes:
      return byte_width(type.dtype) > 0;
    case Domain::Reals:
      return converts && is_real(type);
    case Domain::Numbers:
      return converts && type.dtype != DType::FLOAT64 && type.dtype != DType::UINT64;
    case Domain::Stored:
      return true;
  }
}

// The element type that keeps the operator from being evaluated, if there is one.
std::optional<DType> foreign_dtype(const Entry& entry, const KernelCall& op) {
  const Domain domain = entry.evaluator.domain;
  const DType first = op.has(entry.data_inputs.first()) ? op.input(entry.data_inputs.first()).dtype() : DType::FLOAT32;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (!op.has(i) || domain == Domain::Stored) continue;
    if (!is_in_domain(entry.data_inputs.contains(i) ? domain : Domain::Numbers, op.input(i).type(), false)) {
      return op.input(i).dtype();
    }
  }
  for (const Type& result : op.results) {
    if (!is_in_domain(domain == Domain::Reals ? Domain::Numbers : domain, result, true)) return result.dtype;
    if (domain == Domain::Bytes && result.dtype != first && !result.is_quantized()) return result.dtype;
  }
  if (entry.evaluator.accepts && !entry.evaluator.accepts(op)) return first;
  return std::nullopt;
}

bool has_kernel(const Entry* entry) { return entry && (entry->evaluator.compute || entry->evaluator.stream); }

// LiteRT copies the bytes of one operand whatever the result's scale, and rescales only what it joins.
bool needs_rescaling(const Entry& entry, const KernelCall& op) {
  const bool joins = entry.data_inputs.bits == kAllInputs.bits;
  return op.activation() != Activation::NONE || std::ranges::any_of(op.results, [&](const Type& result) {
           const auto differs = [&](Value x) { return x.type().is_quantized() && !same_encoding(x.type(), result); };
           return result.dtype != op.input(entry.data_inputs.first()).dtype() ||
                  (joins && result.is_quantized() && std::ranges::any_of(op.inputs, differs));
         });
}

Arrays compute_on_reals(const Entry& entry, const KernelCall& op) {
  Operands operands(op.inputs);
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.has(i) && op.input(i).dtype() != DType::FLOAT32 && is_real(op.input(i).type())) {
      operands.set(i, dequantized(op.constant(i), op.input(i).type()).load());
    }
  }
  KernelCall converted({op.operation, operands.values()}, op.results);
  converted.stored = op.inputs;
  const bool only_moves = entry.evaluator.domain == Domain::Bytes;
  Arrays results = only_moves ? move_elements(entry, converted) : entry.evaluator.compute(converted);
  const Activates activates = entry.evaluator.activates;
  if (activates == Activates::Never || (activates == Activates::IfItClamps && !is_clamp(op.activation())))
    results[0] = activated(results[0], op.activation());
  std::vector<Type> types(op.results.begin(), op.results.end());
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.has(i) && entry.evaluator.state.contains(i)) types.push_back(op.input(i).type());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const bool is_float32 = results[i].dtype() == DType::FLOAT32;
    results[i] = is_float32 ? quantized(results[i], types.at(i)) : results[i].cast(types.at(i).dtype);
  }
  return results;
}

Arrays compute(const Entry& entry, const KernelCall& op) {
  const Evaluator& evaluator = entry.evaluator;
  const auto is_empty = [](const Type& type) { return type.is_fixed() && product(*type.shape) == 0; };
  if (std::ranges::all_of(op.results, is_empty)) {
    Arrays empty;
    for (size_t i = 0; i < op.results.size(); ++i) empty.emplace_back(op.results[i].dtype, op.result_dims(i));
    return empty;
  }
  if (evaluator.domain == Domain::Stored) return evaluator.compute ? evaluator.compute(op) : move_elements(entry, op);
  if (evaluator.domain == Domain::Bytes && !needs_rescaling(entry, op)) return move_elements(entry, op);
  if (evaluator.quantized) {
    if (Arrays results = evaluator.quantized(op); !results.empty()) return results;
  }
  return compute_on_reals(entry, op);
}

Arrays run_kernel(const Entry& entry, const Call& call, std::span<const Type> declared) {
  Conditions conditions;
  std::vector<Type> types;
  for (Inferred& result : infer_types(entry, call, declared, conditions)) types.push_back(std::move(result.type));
  if (types.size() != declared.size()) fail("it has ", declared.size(), " outputs, but gives ", types.size());
  const KernelCall op(call, types);
  if (const auto dtype = foreign_dtype(entry, op)) unsupported("cannot run ", call.operation.name(), " on ", *dtype);
  return compute(entry, op);
}

// What a deferred fold keeps of an operand, since the graph may be gone or changed by the time it is read.
struct OperandType {
  bool present;
  Type type;
  std::shared_ptr<const Sparsity> sparsity;
};

OperandType operand_type(Value x) { return x ? OperandType{true, x.type(), x.tensor().sparsity} : OperandType{}; }

void bind(Operands& operands, size_t index, const Constant& data, const Type& type, const Sparsity* sparsity) {
  operands.set(index, sparsity ? densified(data.load(), *sparsity, type) : data, type.quantization);
}

Constants deferred(const Entry& entry, const KernelCall& op) {
  std::vector<OperandType> operand_types;
  std::vector<Constant> constants;
  for (const Value x : op.inputs) {
    operand_types.push_back(operand_type(x));
    if (x) constants.push_back(*x.tensor().data);
  }
  const std::vector<Type> types(op.results.begin(), op.results.end());
  Constants results;
  for (size_t result = 0; result < types.size(); ++result) {
    const auto run = [&entry, operation = op.operation, operand_types, types, result](std::span<const Array> arrays) {
      Operands operands(std::vector<Value>(operand_types.size()));
      for (size_t i = 0, next = 0; i < operand_types.size(); ++i) {
        if (operand_types[i].present)
          bind(operands, i, arrays[next++], operand_types[i].type, operand_types[i].sparsity.get());
      }
      const Array array = run_kernel(entry, {operation, operands.values()}, types)[result];
      return array.reshaped(to_dims(*types[result].shape));
    };
    results.push_back(Constant::deferred(types[result].dtype, op.result_dims(result), constants, run));
  }
  return results;
}

}  // namespace

Arrays ops::move_elements(const Entry& entry, const KernelCall& op) {
  if (entry.evaluator.compute) return entry.evaluator.compute(op);
  Arrays results;
  for (const Constant& result : entry.evaluator.stream(op)) results.push_back(result.load());
  return results;
}

std::vector<Array> evaluate(const Node& node, std::span<const Array> inputs, StateUpdates* updates) {
  if (!node.opaque_reason.empty()) unsupported(node.opaque_reason);
  const Resolved resolved(node);
  if (!has_kernel(resolved.entry())) unsupported("Circlet cannot run ", node.name());
  Operands operands(std::vector<Value>(inputs.size()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value x = node.input(i);
    if (inputs[i])
      bind(operands, i, inputs[i], x.type(), x.tensor().sparsity.get());
    else if (x)
      bind(operands, i, x.tensor().data.value(), x.type(), x.tensor().sparsity.get());
  }
  std::vector<Type> declared;
  for (const Value output : node.outputs()) declared.push_back(output.type());
  Arrays results = run_kernel(*resolved.entry(), {resolved.operation(), operands.values()}, declared);
  if (updates) {
    for (size_t i = 0, next = declared.size(); i < inputs.size() && next < results.size(); ++i) {
      if (node.input(i) && resolved.entry()->evaluator.state.contains(i)) updates->emplace_back(i, results[next++]);
    }
  }
  results.resize(declared.size());
  return results;
}

std::optional<std::vector<Constant>> fold(const Operation& operation, std::span<const Value> inputs,
                                          std::span<const Type> results) {
  const auto is_constant = [](Value x) { return !x || (x.tensor().data && !x.tensor().is_variable); };
  if (facts(operation.op).stateful || results.empty() || !std::ranges::all_of(inputs, is_constant) ||
      !std::ranges::all_of(results, &Type::is_fixed)) {
    return std::nullopt;
  }
  const Resolved resolved(operation);
  const Entry* entry = resolved.entry();
  const KernelCall op({resolved.operation(), inputs}, results);
  if (!has_kernel(entry) || foreign_dtype(*entry, op)) return std::nullopt;

  const bool is_dense = std::ranges::none_of(inputs, [](Value x) { return x && x.tensor().sparsity; });
  const bool rescales = entry->evaluator.domain == Domain::Bytes && needs_rescaling(*entry, op);
  if (entry->evaluator.stream && is_dense && !rescales) {
    try {
      if (Constants streamed = entry->evaluator.stream(op); !streamed.empty()) return streamed;
    } catch (const UnknownRank&) {  // An operand such as the axes lies in a data file that is missing.
      return std::nullopt;
    }
  }
  const auto is_small = [](const Type& type) {
    return packed_bytes(type.dtype, element_count(to_dims(type.shape.value()))) <= limits::kFoldedBytes;
  };
  const auto is_small_input = [&](Value x) { return !x || is_small(x.type()); };
  if (!std::ranges::all_of(results, is_small) || !std::ranges::all_of(inputs, is_small_input)) return std::nullopt;
  return deferred(*entry, op);
}

}  // namespace circlet
