// Constant folding that reads nothing. A TRANSPOSE of a filter becomes a view of it, which streams however large it is.
// An operator without such a recipe becomes a deferred call of its kernel, made when the result is first read. That
// needs whole operands and results in memory, so only small ones are folded.
#include "kernels/loops.h"
#include "ops/run_kernel.h"
#include "support/limits.h"

namespace circlet {
namespace {

using namespace ops;

// What a deferred fold keeps of an operand, since the graph may be gone or changed by the time it is read.
struct OperandType {
  size_t position;
  Type type;
  std::shared_ptr<const Sparsity> sparsity;
};

Constants deferred(const Entry& entry, const KernelCall& op) {
  // These two have an entry for each operand that is not omitted.
  std::vector<OperandType> operand_types;
  std::vector<Constant> constants;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Value x = op.inputs[i];
    if (!x) continue;
    operand_types.push_back({.position = i, .type = x.type(), .sparsity = x.tensor().sparsity});
    constants.push_back(*x.tensor().data);
  }
  const std::vector<Type> types(op.results.begin(), op.results.end());
  Constants results;
  for (size_t result = 0; result < types.size(); ++result) {
    const auto run = [&entry, operation = op.operation, input_count = op.inputs.size(), operand_types, types,
                      result](std::span<const Array> arrays) {
      Operands operands{std::vector<Value>(input_count)};
      for (size_t i = 0; i < operand_types.size(); ++i) {
        const OperandType& operand = operand_types[i];
        set_operand(operands, operand.position, arrays[i], operand.type, operand.sparsity.get());
      }
      const UsingLoops same_file_on_any_processor(portable_loops());
      const Call call(operation, operands.values());
      const Array array = run_kernel(entry, {call, result_types(entry, call, types)})[result];
      return array.reshaped(to_dims(*types[result].shape));
    };
    results.push_back(Constant::deferred(types[result].dtype, op.result_dims(result), constants, run));
  }
  return results;
}

}  // namespace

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
  if (!has_kernel(entry) || unsupported_dtype(*entry, op)) return std::nullopt;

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
