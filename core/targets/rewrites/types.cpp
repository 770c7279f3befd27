// Element types that a kernel lacks: compute in a wider type, or by other operators.
#include <algorithm>

#include "targets/rewrites.h"

namespace circlet::targets {
namespace {

using enum DType;

struct Kernel {
  std::vector<Op> ops;
  // The unquantized types that they take, beside float32.
  std::vector<DType> types;
  // The inputs that hold data rather than indices or sizes. Empty for all.
  std::vector<size_t> data = {};
};

const Kernel* kernel_of(Op op) {
  using enum Op;
  static const std::vector<Kernel> kKernels{
      {{ADD, SUB, MUL, NEG, FLOOR_MOD, MAXIMUM, MINIMUM, ZEROS_LIKE, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL},
       {INT32, INT64}},
      {{EQUAL, NOT_EQUAL}, {INT32, INT64, BOOL}},
      {{DIV, FLOOR_DIV, POW, ABS, SQUARED_DIFFERENCE, ADD_N}, {INT32}},
      {{SQUARE, RELU, RELU6, RELU_N1_TO_1, MAX_POOL_2D, BATCH_MATMUL}, {}},
      {{SUM, MEAN, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, CUMSUM}, {INT32, INT64}, {0}},
      {{ARG_MAX, ARG_MIN}, {INT32, INT8, UINT8}, {0}},
      {{SELECT, SELECT_V2}, {INT32, INT64, INT16, INT8, UINT8, BOOL}, {1, 2}},
      {{CONCATENATION}, {INT32, INT64, INT16, INT8, UINT8, BOOL}},
      {{PACK}, {INT32, INT64, INT16, INT8, UINT8}},
      {{UNPACK}, {INT32, INT16, INT8, UINT8, BOOL}},
      {{SPLIT}, {INT32, INT16, INT8, UINT8}, {1}},
      {{SPLIT_V, TOPK_V2, UNIQUE}, {INT32, INT64, INT16, INT8, UINT8}, {0}},
      {{GATHER, GATHER_ND, TRANSPOSE, SLICE, STRIDED_SLICE}, {INT32, INT64, INT16, INT8, UINT8, BOOL}, {0}},
      {{TILE, REVERSE_V2}, {INT32, INT64, UINT8, BOOL}, {0}},
      {{PAD, MIRROR_PAD, REVERSE_SEQUENCE, DEPTH_TO_SPACE, SPACE_TO_DEPTH}, {INT32, INT64}, {0}},
      {{PADV2}, {INT32, INT64}, {0, 2}},
      {{SCATTER_ND}, {INT32, INT64}, {1}},
      {{FILL}, {INT32, INT64, BOOL}, {1}},
      {{RANGE}, {INT32}},
  };
  static const std::map<Op, const Kernel*> kByOp = [] {
    std::map<Op, const Kernel*> index;
    for (const Kernel& kernel : kKernels) {
      for (const Op member : kernel.ops) index[member] = &kernel;
    }
    return index;
  }();
  const auto found = kByOp.find(op);
  return found == kByOp.end() ? nullptr : found->second;
}

std::vector<Value> computed_in(DType dtype, const Node& node, const Kernel& kernel) {
  std::vector<Value> inputs = node.inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (kernel.data.empty() || std::ranges::contains(kernel.data, i)) inputs[i] = cast(inputs[i], dtype);
  }
  std::vector<Value> results = make_all(node, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    if (const auto& shape = node.output(i).type().shape) known_to_be(results[i], *shape);
    results[i] = cast(results[i], node.output(i).dtype());
  }
  return results;
}

Value product_by_sums(const Node& node) {
  const auto oriented = [](Value x, bool swaps) { return swaps ? move_axis(x, -1, -2) : x; };
  const Value left = oriented(node.input(0), node.option<bool>("adjoint_lhs"));
  const Value right = oriented(node.input(1), !node.option<bool>("adjoint_rhs"));
  return reduce(Op::SUM, unsqueeze(left, {-2}) * unsqueeze(right, {-3}), {-1}, false);
}

// The same results from operators that have 32-bit and 64-bit kernels. Empty if there is no such formula.
std::vector<Value> by_other_operators(const Node& node) {
  const Value x = node.input(0);
  switch (node.op) {
    case Op::ABS:
      return {maximum(x, -x)};
    case Op::SQUARE:
      return {x * x};
    case Op::SQUARED_DIFFERENCE:
      return {square(x - node.input(1))};
    case Op::RELU:
      return {maximum(x, 0)};
    case Op::RELU6:
      return {clip(x, 0, 6)};
    case Op::RELU_N1_TO_1:
      return {clip(x, -1, 1)};
    case Op::BATCH_MATMUL:
      return {product_by_sums(node)};
    case Op::ADD_N:
      return {std::ranges::fold_left(std::span(node.inputs()).subspan(1), x, [](Value a, Value b) { return a + b; })};
    case Op::ARG_MAX:
    case Op::ARG_MIN: {
      const int64_t axis = as_size(node.input(1)).value();
      const Value best = reduce(node.op == Op::ARG_MAX ? Op::REDUCE_MAX : Op::REDUCE_MIN, x, {axis}, true);
      return {arg_extremum(Op::ARG_MAX, cast(equal(x, best), INT32), axis, node.output().dtype())};
    }
    case Op::SPLIT:
    case Op::UNPACK: {
      const bool unpacks = node.op == Op::UNPACK;
      const Value whole = unpacks ? x : node.input(1);
      const int64_t axis = unpacks ? node.option("axis") : as_size(x).value();
      const Size size = floor_div(whole.size(axis), std::ssize(node.outputs()));
      std::vector<Value> parts;
      for (int64_t i = 0; i < std::ssize(node.outputs()); ++i) {
        const Value part = slice_axis(whole, axis, size * i, size);
        parts.push_back(unpacks ? squeeze(part, {axis}) : part);
      }
      return parts;
    }
    default:
      return {};
  }
}

// Whether its elements are sizes, or constants no larger than sizes.
bool fits_32_bits(Value x) {
  const auto fits = [](const Size& size) { return !size.is_constant() || std::in_range<int32_t>(size.value()); };
  return x.elements() && std::ranges::all_of(*x.elements(), fits);
}

}  // namespace

std::vector<Value> in_supported_types(const Node& node) {
  if (node.op == Op::CAST && (node.input(0).dtype() == UINT64 || node.output().dtype() == UINT64))
    unsupported("no runtime has a CAST for uint64");
  const Kernel* kernel = kernel_of(node.op);
  const Value data = kernel ? node.input(kernel->data.empty() ? 0 : kernel->data[0]) : Value();
  if (!data || data.type().is_quantized() || is_float(data.dtype())) return {};
  const DType dtype = data.dtype();
  const auto takes = [&](DType type) { return std::ranges::contains(kernel->types, type); };
  if (takes(dtype)) return {};
  if (dtype == UINT64) unsupported("no runtime has a ", node.name(), " for uint64");
  if (dtype == UINT32) return computed_in(INT64, node, *kernel);
  if (bit_width(dtype) < 32) return computed_in(node.op == Op::MAX_POOL_2D ? FLOAT32 : INT32, node, *kernel);
  if (std::vector<Value> results = by_other_operators(node); !results.empty()) return results;
  if (!takes(INT32)) unsupported("no runtime has a ", node.name(), " for ", dtype);
  if (!std::ranges::all_of(node.inputs(), fits_32_bits)) {
    node.graph().model().report(
        Severity::Warning, node.origin.main,
        cat(node.name(), " has no 64-bit kernel, so this is right only for integers that fit in 32 bits"));
  }
  return computed_in(INT32, node, *kernel);
}

}  // namespace circlet::targets
