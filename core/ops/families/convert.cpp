// Operators that change the element type.
#include <complex>

#include "kernels/cast.h"
#include "ops/encoding.h"
#include "ops/families/elementwise.h"
#include "ops/fixed_point.h"

namespace circlet::ops {
namespace {

void cast_shape(ShapeCall& op) {
  op.set_dtype(op.option<DType>("out_data_type"));
  same_as_input(op);
}

Constants cast(const KernelCall& op) { return op.constant().cast(op.results[0].dtype); }

void real_result_shape(ShapeCall& op) {
  op.set_dtype(op.input().dtype() == DType::COMPLEX128 ? DType::FLOAT64 : DType::FLOAT32);
  same_as_input(op);
}

Constants dequantize(const KernelCall& op) {
  return dequantized(op.constant(), op.input().type()).cast(op.results[0].dtype);
}

// A wider element becomes a last axis of narrower ones, and the other way round.
void bitcast_shape(ShapeCall& op) {
  const auto from = static_cast<int64_t>(byte_width(op.input().dtype()));
  const auto to = op.declared.empty() ? from : static_cast<int64_t>(byte_width(op.declared[0].dtype));
  if (from == 0 || to == 0 || (!op.declared.empty() && op.declared[0].dtype == DType::BOOL))
    unsupported("it reinterprets elements that are not numbers of whole bytes");
  Shape shape = op.shape_from_rank(0, from < to ? 1 : 0);
  if (from > to) shape.emplace_back(from / to);
  if (from < to) {
    op.conditions.equal(shape.back(), to / from, "the last axis and the ratio of the element sizes");
    shape.pop_back();
  }
  op.set_shape(shape);
}

Arrays reinterpreted(const KernelCall& op) {
  const Array x = op.array();
  Array result = op.allocate(op.results[0].dtype);
  std::ranges::copy(x.bytes(), result.bytes().begin());
  return result;
}

// The conversion to the result's type does the work.
Arrays unchanged(const KernelCall& op) { return op.array(); }

Arrays requantized(const KernelCall& op) {
  if (!is_per_tensor(op.input().type()) || !is_per_tensor(op.results[0])) return {};
  const Multiplier multiplier(PerTensor(op.input().type()).scale / PerTensor(op.results[0]).scale);
  Array steps = without_zero_point(op, 0).cast(DType::INT64);
  for (int64_t& step : std::span(steps.data<int64_t>(), steps.count())) step = multiplier(step);
  return to_stored_result(op, steps);
}

Prepared prepare_quantize(const KernelCall& op) {
  if (op.input().dtype() != DType::FLOAT32) return nullptr;
  return [type = op.results[0]](std::span<Array> operands) { return quantized(operands[0], type); };
}

Prepared prepare_dequantize(const KernelCall& op) {
  if (op.results[0].dtype != DType::FLOAT32) return nullptr;
  return [type = op.input().type()](std::span<Array> operands) { return real_array(operands[0], type); };
}

Arrays complex_part(const KernelCall& op) {
  const Array x = op.array();
  const auto* from = reinterpret_cast<const std::complex<float>*>(x.bytes().data());
  Array result = op.allocate();
  const Op code = op.operation.op;
  std::transform(from, from + x.count(), result.data<float>(), [=](std::complex<float> z) {
    if (code == Op::REAL) return z.real();
    if (code == Op::IMAG) return z.imag();
    return std::abs(z);
  });
  return result.cast(op.results[0].dtype);
}

bool converts(const KernelCall& op) { return can_cast(op.input().dtype(), op.results[0].dtype); }
bool is_complex(const KernelCall& op) {
  return op.input().dtype() == DType::COMPLEX64 && is_float(op.results[0].dtype);
}

Entry of_complex(Op op) {
  return elementwise(
      {.op = op, .shape = real_result_shape, .evaluator = {.compute = complex_part, .accepts = is_complex}});
}

const Family kConvertFamily{
    elementwise({.op = Op::CAST, .shape = cast_shape, .evaluator = {.stream = cast, .accepts = converts}}),
    elementwise({.op = Op::DEQUANTIZE,
                 .shape = real_result_shape,
                 .evaluator = {.stream = dequantize, .prepare = prepare_dequantize, .accepts = converts}}),
    elementwise({.op = Op::QUANTIZE,
                 .shape = same_as_input,
                 .evaluator = with_prepare(reals(unchanged, requantized), prepare_quantize)}),
    {.op = Op::BITCAST, .shape = bitcast_shape, .evaluator = stored(reinterpreted)},
    of_complex(Op::REAL),
    of_complex(Op::IMAG),
    of_complex(Op::COMPLEX_ABS),
};

}  // namespace
}  // namespace circlet::ops
