// Matrix products.
#include "kernels/parallel.h"
#include "ops/encoding.h"
#include "ops/layers.h"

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

bool has_known_format(const KernelCall& op) {
  const auto format = op.option<WeightsFormat>("weights_format");
  return format == WeightsFormat::DEFAULT || (format == WeightsFormat::SHUFFLED16x1FLOAT32 && op.dims(1)[0] % 16 == 0);
}

Prepared fully_connected(const KernelCall& op, const std::optional<IntegerLayer>& integers) {
  const Dims matrix = op.dims(1);
  const bool is_shuffled = op.option<WeightsFormat>("weights_format") != WeightsFormat::DEFAULT;
  // The shuffled format keeps the shape [outputs, features], and stores blocks of it one after another.
  const auto unshuffled = [&](const Constant& weights) {
    return is_shuffled ? weights.reshaped({matrix[0] / 16, matrix[1], 16}).transposed({0, 2, 1}).reshaped(matrix)
                       : weights;
  };
  return prepared_convolution(op, integers, rows_as_image(Around(op.result_dims(), -1).outer, matrix[1]), /*groups=*/1,
                              unshuffled,
                              {op, /*weights=*/1, matrix[1], op.option<bool>("asymmetric_quantize_inputs")});
}

Dims batch_dims(const Dims& dims) { return {dims.begin(), dims.end() - 2}; }

Constant with_matrices_transposed(const Constant& matrices) {
  Permutation order = identity_permutation(std::ssize(matrices.dims()));
  std::swap(order[order.size() - 2], order.back());
  return matrices.transposed(order);
}

// Each matrix of the right operand is packed as it is needed, unless there is only one and it is fixed.
class BatchProduct {
 public:
  BatchProduct(const KernelCall& op, std::optional<IntegerLayer> integers)
      : integers_(std::move(integers)),
        dims_(op.result_dims()),
        dtype_(integers_ ? op.results[0].dtype : DType::FLOAT32),
        transposes_left_(op.option<bool>("adjoint_lhs")),
        right_has_filters_(op.option<bool>("adjoint_rhs")),
        depth_(op.input(0).size(transposes_left_ ? -2 : -1).value()),
        rounding_(op, /*weights=*/1, depth_, op.option<bool>("asymmetric_quantize_inputs")),
        right_type_(op.input(1).type()),
        rows_(Around(dims_, -2).length),
        left_(broadcast_indices(batch_dims(op.dims(0)), batch_dims(dims_))),
        right_(broadcast_indices(batch_dims(op.dims(1)), batch_dims(dims_))) {
    const bool has_one_right = Around(op.dims(1), -2).outer == 1;
    if (has_one_right) {  // The whole batch is one tall product.
      rows_ *= std::ssize(left_);
      left_ = right_ = {0};
    }
    if (!op.is_fixed(1)) return;
    const Constant weights = integers_ ? integer_weights(op, 1) : real_weights(op, 1);
    if (has_one_right)
      packed_.emplace(packed(filters_of(weights).reshaped({dims_.back(), depth_})));
    else
      fixed_right_ = weights.load();
  }

  Array operator()(std::span<Array> operands) const {
    const Array a = rounding_(transposes_left_ ? with_matrices_transposed(operands[0]).load() : operands[0]);
    Array result(dtype_, dims_);
    if (packed_) {
      (*packed_)(a.bytes().data(), result.bytes().data());
      return result;
    }
    Array b = fixed_right_ ? fixed_right_ : numbers_of(operands[1]);
    const bool has_filters = right_has_filters_ || integers_;
    if (has_filters) b = filters_of(b).load();
    const auto columns = static_cast<ptrdiff_t>(dims_.back());
    const double cycles = static_cast<double>(rows_ + 16) * static_cast<double>(depth_ * columns) / 32;
    parallel_for(std::ssize(left_), cycles, [&](ptrdiff_t begin, ptrdiff_t end) {
      Convolution product = unpacked();
      for (ptrdiff_t i = begin; i < end; ++i) {
        const int64_t first = right_[i] * depth_ * columns;
        if (integers_)
          product.set_filters(0, columns, b.data<int16_t>() + first, nullptr, integers_->factors.data());
        else if (has_filters)
          product.set_filters(0, columns, b.data<float>() + first, nullptr);
        else
          product.set_matrix(b.data<float>() + first);
        product(a.bytes().data() + packed_bytes(a.dtype(), left_[i] * rows_ * depth_),
                result.bytes().data() + packed_bytes(dtype_, i * rows_ * columns));
      }
    });
    return result;
  }

 private:
  Constant filters_of(const Constant& right) const {
    return right_has_filters_ ? right : with_matrices_transposed(right);
  }

  Array numbers_of(const Array& right) const {
    if (!integers_) return real_array(right, right_type_);
    Array steps(DType::INT16, right.dims());
    loops().widen(right.bytes().data(), steps.data<int16_t>(), static_cast<ptrdiff_t>(steps.count()),
                  byte_form(right_type_));
    return steps;
  }

  Convolution unpacked() const {
    return {rows_as_image(rows_, depth_),
            dims_.back(),
            /*groups=*/1,
            {},
            integers_ ? std::optional(integers_->bytes) : std::nullopt};
  }

  Convolution packed(const Constant& filters) const {
    Convolution product = unpacked();
    if (integers_)
      pack_filters(product, filters, *integers_);
    else
      pack_filters(product, filters, Array());
    return product;
  }

  std::optional<IntegerLayer> integers_;
  Dims dims_;
  DType dtype_;
  bool transposes_left_, right_has_filters_;
  int64_t depth_;
  DynamicRounding rounding_;
  Type right_type_;
  int64_t rows_;
  Dims left_, right_;  // The matrix that each product takes from either operand.
  std::optional<Convolution> packed_;
  Array fixed_right_;
};

Prepared batch_matmul(const KernelCall& op, const std::optional<IntegerLayer>& integers) {
  if (integers && !op.is_fixed(1) && !has_plain_bytes(op.input(1).type())) return nullptr;
  return BatchProduct(op, integers);
}

constexpr LayerKernel kFullyConnected{.compute = on_floats<fully_connected>};
constexpr LayerKernel kBatchMatMul{.compute = on_floats<batch_matmul>};

const Family kMatmulFamily{
    layer<kFullyConnected>(
        {.op = Op::FULLY_CONNECTED,
         .shape = fully_connected_shape,
         .evaluator = {.prepare = in_own_arithmetic<fully_connected, kFullyConnected>, .accepts = has_known_format},
         .quantization = {.kernel = Weighted},
         .applies_activation = true,
         .multiply_adds = fully_connected_work}),
    layer<kBatchMatMul>({.op = Op::BATCH_MATMUL,
                         .shape = batch_matmul_shape,
                         .evaluator = {.prepare = in_own_arithmetic<batch_matmul, kBatchMatMul>, .takes = at(0, 1)},
                         .quantization = {.kernel = Rescales, .int8_only = true},
                         .multiply_adds = batch_matmul_work}),
};

}  // namespace
}  // namespace circlet::ops
