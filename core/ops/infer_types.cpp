// Runs a shape rule, and follows the elements of small tensors.
#include "ops/elements.h"
#include "ops/entry.h"
#include "support/limits.h"

namespace circlet {
namespace {

using namespace ops;

std::vector<Inferred> as_declared(const Operation& operation, std::span<const Type> declared) {
  if (declared.empty() && !facts(operation.op).stateful && operation.op != Op::CUSTOM) {
    unsupported("there is no shape rule for ", operation.name());
  }
  std::vector<Inferred> results;
  for (const Type& type : declared) results.push_back({type});
  return results;
}

// What a result is unless the rule says otherwise: encoded as the data is, and of unknown rank.
Type inherited_type(const Entry& entry, const Call& call) {
  if (!call.has(entry.data_inputs.first())) return {};
  const Type& data = call.input(entry.data_inputs.first()).type();
  const bool keeps_channels = entry.evaluator.domain == Domain::Bytes;
  const bool inherits = data.is_quantized() && (keeps_channels || !data.is_per_axis());
  return {.dtype = data.dtype, .quantization = inherits ? data.quantization : nullptr};
}

// Unless the rule has said otherwise, per-axis quantization holds only if its axis has visibly stayed in place.
void check_channels(const ShapeCall& op, Value data, const Type& result) {
  if (!result.is_per_axis() || op.channels_moved || !result.shape) return;
  const int64_t axis = result.quantization->axis;
  const bool stayed = data.has_rank() && data.rank() == std::ssize(*result.shape) && axis >= 0 && axis < data.rank() &&
                      data.size(axis) == (*result.shape)[axis];
  if (!stayed) unsupported("it would mix up the channels of a tensor that has a scale for each");
}

// Finds the elements that an operator such as GATHER or CONCATENATION gives. Its kernel cannot move expressions, so
// they go into a table, and the kernel moves their indices: [h, w] is run as [1, 2], and a result [2, 1] means [w, h].
void move_symbolically(const Entry& entry, const KernelCall& op, std::span<Inferred> results) {
  bool worthwhile = false;  // Not if all the data may be weights.
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Value x = op.inputs[i];
    if (!x || !entry.data_inputs.contains(i)) continue;
    if (!x.constant() && !x.elements()) return;
    worthwhile = worthwhile || !is_float_constant(x);
  }
  if (!worthwhile) return;

  Shape table{0};  // A kernel pads with zeros, so the index 0 must stand for 0.
  Operands operands(op.inputs);
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Value x = op.inputs[i];
    if (!x) continue;
    const Shape* elements = x.elements();
    if (!elements || !x.type().is_fixed()) return;
    Dims numbers;
    for (const Size& element : *elements) {
      if (entry.data_inputs.contains(i)) {
        numbers.push_back(std::ssize(table));
        table.push_back(element);
      } else if (element.is_constant()) {
        numbers.push_back(element.value());
      } else {
        return;
      }
    }
    operands.set(i, Array::of(numbers, to_dims(x.shape())));
  }
  std::vector<Type> types;
  for (const Type& type : op.results) types.push_back({DType::INT64, type.shape});
  const Arrays moved = move_elements(entry, {{op.operation, operands.values()}, types});
  for (size_t i = 0; i < results.size(); ++i) results[i].elements = permuted(table, moved[i].to_vector<int64_t>());
}

void follow_elements(const Entry& entry, const Call& call, std::span<Inferred> results) {
  const bool only_moves = entry.evaluator.domain == Domain::Bytes;
  if ((!entry.elements && !only_moves) || call.activation() != Activation::NONE) return;
  std::vector<Type> types;
  for (const Inferred& result : results) {
    if (!is_trackable(result.type)) return;
    types.push_back(result.type);
  }
  if (types.empty()) return;
  const KernelCall op(call, types);
  if (entry.elements) results[0].elements = entry.elements(op);
  if (only_moves && !results[0].elements) move_symbolically(entry, op, results);
  for (Inferred& result : results) {
    const auto fits = [&](const Size& element) { return can_hold(result.type.dtype, element); };
    if (result.elements && !std::ranges::all_of(*result.elements, fits)) result.elements.reset();
  }
}

}  // namespace

std::vector<Inferred> ops::infer_types(const Entry& entry, const Call& call, std::span<const Type> declared,
                                       Conditions& conditions) {
  ShapeCall op(call, declared, conditions, inherited_type(entry, call));
  try {
    entry.shape(op);
  } catch (const UnknownRank&) {  // NOLINT(bugprone-empty-catch): what the rule has found so far stands.
  }
  for (size_t i = 0; i < op.results.size(); ++i) {
    Type& type = op.results[i].type;
    if (type.shape && type.shape->size() > limits::kRank) {
      fail("the result has rank ", type.shape->size(), "; the limit is ", limits::kRank);
    }
    if (i < declared.size())
      type = declared[i].with_shape(std::move(type.shape));
    else if (entry.evaluator.domain == Domain::Bytes)
      check_channels(op, call.input(entry.data_inputs.first()), type);
  }
  return std::move(op.results);
}

std::vector<Inferred> infer(const Operation& operation, std::span<const Value> inputs, std::span<const Type> declared,
                            Conditions& conditions) {
  const Resolved resolved(operation);
  if (!resolved.entry()) return as_declared(operation, declared);
  const Call call(resolved.operation(), inputs);
  std::vector<Inferred> results = infer_types(*resolved.entry(), call, declared, conditions);
  follow_elements(*resolved.entry(), call, results);
  return results;
}

}  // namespace circlet
