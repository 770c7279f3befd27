// Matrix products.
#include "builder/indices.h"
#include "formats/onnx/lowerings/linear.h"

namespace circlet::onnx {
namespace {

bool is_weight_matrix(Value x) {
  const Node* dequantize = x.producer_if(Op::DEQUANTIZE);
  const bool has_kernel = is_float(x.dtype()) || x.type().is_quantized();
  return x.rank() == 2 && has_kernel && (dequantize ? dequantize->input(0) : x).constant();
}

Value times(Value x, float factor) {
  if (factor == 1) return x;
  return cast(cast(x, DType::FLOAT32) * factor, x.dtype());
}

Results matrix_product(Lowering& g) { return matmul(g.input(0), g.input(1)); }

Results gemm(Lowering& g) {
  const Value a = g.input(0);
  const Value b = g.input(1);
  if (a.rank() != 2 || b.rank() != 2) fail("the operands have ranks ", a.rank(), " and ", b.rank(), ", not 2");
  const bool transpose_a = g.integer("transA", 0) != 0;
  const bool transpose_b = g.integer("transB", 0) != 0;
  const float alpha = g.real("alpha", 1);
  const float beta = g.real("beta", 1);
  const Value addend = g.optional_input(2) && beta != 0 ? times(g.input(2), beta) : Value();

  Value result;
  if (is_weight_matrix(b)) {
    const Value rows = transpose_a ? transpose(a, {1, 0}) : a;
    const Value weights = times(transpose_b ? b : transpose(b, {1, 0}), alpha);
    g.conditions().equal(rows.size(1), weights.size(1), "the inner sizes of the product");
    if (addend && with_rank(addend, 2).shape() == Shape{1, weights.size(0)})
      return fully_connected(rows, weights, flatten(addend));
    result = fully_connected(rows, weights);
  } else {
    result = times(batch_matmul(a, b, transpose_a, transpose_b), alpha);
  }
  return addend ? result + addend : result;
}

// Gaussian elimination with row pivoting, one column at a time, on all matrices at once.
Results determinant(Lowering& g) {
  constexpr int64_t kLargest = 64;
  const Value x = g.input(0);
  const Size order = g.conditions().equal(x.size(-1), x.size(-2), "the rows and columns");
  if (!order.is_constant() || order.value() > kLargest)
    unsupported("the matrices must have a fixed size of at most ", kLargest);
  const Shape batches = sizes_between(x.shape(), 0, x.rank() - 2);
  Value matrix = reshape(x, {product(batches), order, order});
  Value result = fill({product(batches), 1, 1}, scalar_like(x, 1));
  for (int64_t size = order.value(); size > 0; --size) {
    const Value best = unsqueeze(arg_extremum(Op::ARG_MAX, abs(slice_axis(matrix, 2, 0, 1)), 1), {1});
    const Value is_best = equal(along(iota(g.graph(), size), 1, 3), best);
    const Value pivot_row = reduce(Op::SUM, select(is_best, matrix, 0), {1}, /*keep_dims=*/true);
    const Value pivot = slice_axis(pivot_row, 2, 0, 1);
    result = result * select(equal(best, 0), pivot, -pivot);  // Swapping two rows changes the sign.
    if (size == 1) break;
    const Value swapped = select(is_best, slice_axis(matrix, 1, 0, 1), matrix);  // Row 0 takes the pivot row's place.
    const Value rest = slice_axis(swapped, 1, 1, size - 1);
    const Value factors = slice_axis(rest, 2, 0, 1) / select(equal(pivot, 0), 1, pivot);
    matrix = slice_axis(rest - factors * pivot_row, 2, 1, size - 1);
  }
  return reshape(result, batches);
}

const Family kMatrixProducts{
    {"Det", determinant, "The matrices must have a fixed size of at most 64."},
    {"Gemm", gemm},
    {"MatMul", matrix_product},
};

}  // namespace

Value matmul(Value a, Value b) {
  if (a.rank() == 0 || b.rank() == 0) fail("a scalar is no operand of a matrix product");
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {-2});
  a.graph().conditions.equal(a.size(-1), b.size(-2), "the inner sizes of the product");
  if (!is_weight_matrix(b)) return batch_matmul(a, b);
  return fully_connected(a, transpose(b, {1, 0}));
}

}  // namespace circlet::onnx
