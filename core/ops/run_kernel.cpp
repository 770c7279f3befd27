// Calls a kernel: converts the operands to its domain, applies the fused activation, and converts the results back.
#include "ops/run_kernel.h"

#include <cmath>

#include "kernels/cast.h"
#include "kernels/loops.h"
#include "kernels/parallel.h"
#include "ops/activation.h"
#include "ops/encoding.h"

namespace circlet {
namespace {

using namespace ops;

bool is_real(const Type& type) {
  return type.is_quantized() || type.is_blockwise() || (is_float(type.dtype) && bit_width(type.dtype) <= 32);
}

// An operand is converted to the kernel's domain, and a result from it.
enum class Direction : uint8_t { Operand, Result };

bool is_in_domain(Domain domain, const Type& type, Direction direction) {
  const bool converts =
      direction == Direction::Result ? can_cast(DType::FLOAT32, type.dtype) : can_cast(type.dtype, DType::FLOAT32);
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

Arrays compute_on_reals(const Entry& entry, const KernelCall& op) {
  Operands operands(op.inputs);
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.has(i) && op.input(i).dtype() != DType::FLOAT32 && is_real(op.input(i).type())) {
      operands.set(i, real_array(op.constant(i), op.input(i).type()));
    }
  }
  KernelCall converted({op.operation, operands.values()}, op.results);
  converted.stored = op.inputs;
  const bool only_moves = entry.evaluator.domain == Domain::Bytes;
  Arrays results = only_moves ? move_elements(entry, converted) : entry.evaluator.compute(converted);
  const Activates activates = entry.evaluator.activates;
  const bool is_activated =
      activates == Activates::Always || (activates == Activates::IfItClamps && is_clamp(op.activation()));
  if (!is_activated) results[0] = activated(results[0], op.activation());

  // The new states follow the results, and each is encoded as its input is.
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

bool gives_nothing(const KernelCall& op) {
  return std::ranges::all_of(op.results, [](const Type& type) { return type.is_fixed() && product(*type.shape) == 0; });
}

Arrays compute_unprepared(const Entry& entry, const KernelCall& op) {
  const Evaluator& evaluator = entry.evaluator;
  if (evaluator.domain == Domain::Stored) return evaluator.compute ? evaluator.compute(op) : move_elements(entry, op);
  if (evaluator.domain == Domain::Bytes && !needs_rescaling(entry, op)) return move_elements(entry, op);
  if (evaluator.quantized) {
    if (Arrays results = evaluator.quantized(op); !results.empty()) return results;
  }
  return compute_on_reals(entry, op);
}

// A function of one 8-bit tensor has only 256 results, so they are computed once and looked up.
Prepared by_table(const Entry& entry, const KernelCall& op) {
  constexpr int64_t kEntries = 256;
  const auto has_bytes = [](const Type& type) {
    return bit_width(type.dtype) == 8 && is_integer(type.dtype) && !type.is_per_axis();
  };
  if (entry.layout.effect != AxisEffect::Elementwise || op.results.size() != 1 || !has_bytes(op.results[0]) ||
      !op.input().type().is_quantized() || !has_bytes(op.input().type()) || op.constant().count() < kEntries)
    return nullptr;
  Operands operands(op.inputs);
  for (size_t i = 1; i < op.inputs.size(); ++i) {
    if (!op.has(i) || !op.is_fixed(i) || op.constant(i).count() != 1) return nullptr;
    operands.set(i, op.constant(i).reshaped({}), op.input(i).type().quantization);
  }
  Array all(op.input().dtype(), {kEntries});
  for (int byte = 0; byte < kEntries; ++byte) all.bytes()[byte] = static_cast<std::byte>(byte);
  operands.set(0, all, op.input().type().quantization);
  const std::array types{op.results[0].with_shape(Shape{kEntries})};
  const Array table = compute_unprepared(entry, {{op.operation, operands.values()}, types})[0];
  return [table, dims = op.result_dims()](std::span<Array> given) {
    Array result = room_for_result(given.first(1), table.dtype(), dims);
    parallel_for(static_cast<ptrdiff_t>(result.count()), /*cycles=*/0.1, [&](ptrdiff_t begin, ptrdiff_t end) {
      loops().look_up(&given[0].bytes()[begin], &result.bytes()[begin], end - begin, table.bytes().data());
    });
    return result;
  };
}

}  // namespace

std::optional<DType> ops::unsupported_dtype(const Entry& entry, const KernelCall& op) {
  const Domain domain = entry.evaluator.domain;
  const size_t data = entry.data_inputs.first();
  const DType data_dtype = op.has(data) ? op.input(data).dtype() : DType::FLOAT32;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (!op.has(i) || domain == Domain::Stored) continue;
    const Domain input_domain = entry.data_inputs.contains(i) ? domain : Domain::Numbers;
    if (!is_in_domain(input_domain, op.input(i).type(), Direction::Operand)) return op.input(i).dtype();
  }
  const Domain result_domain = domain == Domain::Reals ? Domain::Numbers : domain;
  for (const Type& result : op.results) {
    if (!is_in_domain(result_domain, result, Direction::Result)) return result.dtype;
    if (domain == Domain::Bytes && result.dtype != data_dtype && !result.is_quantized()) return result.dtype;
  }
  if (entry.evaluator.accepts && !entry.evaluator.accepts(op)) return data_dtype;
  return std::nullopt;
}

// LiteRT copies the bytes of one operand whatever the result's scale, and rescales only what it joins.
bool ops::needs_rescaling(const Entry& entry, const KernelCall& op) {
  if (op.activation() != Activation::NONE) return true;
  const bool joins = entry.data_inputs.bits == kAllInputs.bits;
  for (const Type& result : op.results) {
    if (result.dtype != op.input(entry.data_inputs.first()).dtype()) return true;
    const auto differs = [&](Value x) { return x.type().is_quantized() && !same_encoding(x.type(), result); };
    if (joins && result.is_quantized() && std::ranges::any_of(op.inputs, differs)) return true;
  }
  return false;
}

void ops::set_operand(Operands& operands, size_t index, const Constant& data, const Type& type,
                      const Sparsity* sparsity) {
  operands.set(index, sparsity ? densified(data.load(), *sparsity, type) : data, type.quantization);
}

std::vector<Type> ops::result_types(const Entry& entry, const Call& call, std::span<const Type> declared) {
  Conditions conditions;
  std::vector<Type> types;
  for (Inferred& result : infer_types(entry, call, declared, conditions)) types.push_back(std::move(result.type));
  if (types.size() != declared.size()) fail("it has ", declared.size(), " outputs, but gives ", types.size());
  if (const auto dtype = unsupported_dtype(entry, {call, types}))
    unsupported("cannot run ", call.operation.name(), " on ", *dtype);
  return types;
}

Prepared ops::prepared_kernel(const Entry& entry, const KernelCall& op) {
  if (gives_nothing(op) || (entry.evaluator.domain == Domain::Bytes && needs_rescaling(entry, op))) return nullptr;
  if (Prepared kernel = by_table(entry, op)) return kernel;
  return entry.evaluator.prepare ? entry.evaluator.prepare(op) : nullptr;
}

Array ops::run_once(const Prepared& kernel, const KernelCall& op, Positions operands) {
  std::vector<Array> arrays(op.inputs.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (op.has(i) && operands.contains(i)) arrays[i] = op.array(i);
  }
  return kernel(arrays);
}

Arrays ops::run_kernel(const Entry& entry, const KernelCall& op) {
  if (gives_nothing(op)) {
    Arrays empty;
    for (size_t i = 0; i < op.results.size(); ++i) empty.emplace_back(op.results[i].dtype, op.result_dims(i));
    return empty;
  }
  KernelCall once = op;
  once.fixed = kAllInputs.bits;
  const Prepared kernel = prepared_kernel(entry, once);
  return kernel ? run_once(kernel, once, entry.data_inputs) : compute_unprepared(entry, once);
}

Arrays ops::move_elements(const Entry& entry, const KernelCall& op) {
  if (entry.evaluator.compute) return entry.evaluator.compute(op);
  Arrays results;
  for (const Constant& result : entry.evaluator.stream(op)) results.push_back(result.load());
  return results;
}

}  // namespace circlet
