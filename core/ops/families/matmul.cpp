// Matrix products.
#include "kernels/matrix.h"
#include "ops/activation.h"
#include "ops/fixed_point.h"

namespace circlet::ops {
namespace {

// Without keep_num_dims, the input is cut into rows as long as those of the weights, whatever its shape.
void fully_connected_shape(ShapeCall& op) {
  const Shape weights = op.shape(1, 2);
  op.expect_count(2, weights[0], "the length of the bias and the number of outputs");
  const bool keeps = op.option<bool>("keep_num_dims");
  if (!keeps) op.set_shape({Size::unknown(), weights[0]});
  Shape shape = op.shape_from_rank(0, keeps ? 1 : 0);
  if (keeps) {
    op.conditions.equal(shape.back(), weights[1], "the features of the input and the weights");
    shape.back() = weights[0];
    return op.set_shape(shape);
  }
  if (!shape.empty() && shape.back() == weights[1]) {
    return op.set_shape({product(std::span(shape).first(shape.size() - 1)), weights[0]});
  }
  op.conditions.at_least(weights[1], 1, "the features of the weights");
  const Size rows = floor_div(product(shape), weights[1]);
  op.conditions.equal(product(shape), (rows == 0 ? 1 : rows) * weights[1],
                      "the elements of the input and whole rows of the weights' features");
  op.set_shape({rows, weights[0]});
}

void batch_matmul_shape(ShapeCall& op) {
  const Shape& a = op.shape_from_rank(0, 2);
  const Shape& b = op.shape_from_rank(1, 2);
  const int64_t a_inner = op.option<bool>("adjoint_lhs") ? -2 : -1;
  const int64_t b_inner = op.option<bool>("adjoint_rhs") ? -1 : -2;
  op.conditions.equal(op.input(0).size(a_inner), op.input(1).size(b_inner), "the inner sizes of the matrices");
  Shape shape = op.conditions.broadcast(Shape(a.begin(), a.end() - 2), Shape(b.begin(), b.end() - 2));
  const Size rows = op.input(0).size(a_inner == -1 ? -2 : -1);
  const Size columns = op.input(1).size(b_inner == -1 ? -2 : -1);
  shape.insert(shape.end(), {rows, columns});
  op.set_shape(shape);
}

Size fully_connected_work(const Node& node) { return product(node.output().shape()) * node.input(1).size(-1); }

Size batch_matmul_work(const Node& node) {
  return product(node.output().shape()) * node.input(0).size(node.option<bool>("adjoint_lhs") ? -2 : -1);
}

// The shuffled formats keep the shape [outputs, features], and store blocks of it one after another.
Array unshuffled_weights(const KernelCall& op) {
  const Constant weights = op.constant(1).cast(DType::FLOAT32);
  const auto format = op.option<WeightsFormat>("weights_format");
  if (format == WeightsFormat::DEFAULT) return weights.load();
  return weights.reshaped({weights.dims()[0] / 16, weights.dims()[1], 16})
      .transposed({0, 2, 1})
      .reshaped(weights.dims())
      .load();
}

bool has_known_format(const KernelCall& op) {
  const auto format = op.option<WeightsFormat>("weights_format");
  return format == WeightsFormat::DEFAULT || (format == WeightsFormat::SHUFFLED16x1FLOAT32 && op.dims(1)[0] % 16 == 0);
}

Arrays fully_connected(const KernelCall& op) {
  const Array weights = unshuffled_weights(op);
  const Array bias = op.floats(2);
  const auto [one, outputs, features] = Around(weights.dims(), 0);
  const Array x =
      dynamically_quantized(op, /*weights=*/1, op.floats(0), features, op.option<bool>("asymmetric_quantize_inputs"));
  Array result = op.allocate();
  const Product product{.rows = Around(result.dims(), -1).outer,
                        .columns = outputs,
                        .depth = features,
                        .bias = floats_or_null(bias),
                        .clamp = clamp_of(op.activation())};
  multiply(product, x.data<float>(), weights.data<float>(), result.data<float>());
  return result;
}

Dims batch_dims(const Dims& dims) { return {dims.begin(), dims.end() - 2}; }

Arrays batch_matmul(const KernelCall& op) {
  Permutation order = identity_permutation(op.input(0).rank());
  if (op.option<bool>("adjoint_lhs")) std::swap(order[order.size() - 2], order.back());
  const Array given = op.constant(0).cast(DType::FLOAT32).transposed(order).load();
  const ptrdiff_t depth = Around(given.dims(), -1).length;
  const Array a = dynamically_quantized(op, /*weights=*/1, given, depth, op.option<bool>("asymmetric_quantize_inputs"));
  const Array b = op.floats(1);
  Array result = op.allocate();
  const auto [count, rows, columns] = Around(result.dims(), -2);
  Product product{.rows = rows, .columns = columns, .depth = depth, .right_transposed = op.option<bool>("adjoint_rhs")};
  if (Around(b.dims(), -2).outer == 1) {  // With one right matrix, the whole batch is one tall product.
    product.rows *= count;
    multiply(product, a.data<float>(), b.data<float>(), result.data<float>());
    return result;
  }
  const Dims left = broadcast_indices(batch_dims(a.dims()), batch_dims(result.dims()));
  const Dims right = broadcast_indices(batch_dims(b.dims()), batch_dims(result.dims()));
  for (ptrdiff_t i = 0; i < count; ++i) {
    multiply(product, a.data<float>() + left[i] * rows * depth, b.data<float>() + right[i] * depth * columns,
             result.data<float>() + i * rows * columns);
  }
  return result;
}

constexpr LayerKernel kFullyConnected{.compute = fully_connected};
constexpr LayerKernel kBatchMatMul{.compute = batch_matmul};

const Family kMatmulFamily{
    layer<kFullyConnected>({.op = Op::FULLY_CONNECTED,
                            .shape = fully_connected_shape,
                            .evaluator = {.accepts = has_known_format},
                            .quantization = {.kernel = Weighted},
                            .applies_activation = true,
                            .multiply_adds = fully_connected_work}),
    layer<kBatchMatMul>({.op = Op::BATCH_MATMUL,
                         .shape = batch_matmul_shape,
                         .quantization = {.kernel = Rescales, .int8_only = true},
                         .multiply_adds = batch_matmul_work}),
};

}  // namespace
}  // namespace circlet::ops
