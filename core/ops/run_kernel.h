// What running a node and folding one have in common.
#pragma once

#include "ops/entry.h"

namespace circlet::ops {

inline bool has_kernel(const Entry* entry) { return entry && (entry->evaluator.compute || entry->evaluator.stream); }
// The element type that keeps the operator from being evaluated, if there is one.
std::optional<DType> unsupported_dtype(const Entry& entry, const KernelCall& op);
// Whether an operator that only moves elements must compute after all: to change a scale, or to apply an activation.
bool needs_rescaling(const Entry& entry, const KernelCall& op);

// Sets an operand, expanded if it is sparse. `sparsity` may be null.
void set_operand(Operands& operands, size_t index, const Constant& data, const Type& type, const Sparsity* sparsity);
// Runs the shape rule on the actual operands. Throws if no kernel takes them.
std::vector<Type> result_types(const Entry& entry, const Call& call, std::span<const Type> declared);
// Null if the operator has none for these operands.
Prepared prepared_kernel(const Entry& entry, const KernelCall& op);
Arrays run_kernel(const Entry& entry, const KernelCall& op);

}  // namespace circlet::ops
