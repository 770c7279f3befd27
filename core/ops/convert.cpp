// Operators that change the element type.
#include <complex>

#include "kernels/cast.h"
#include "ops/elementwise.h"
#include "ops/encoding.h"
#include "ops/quantized.h"

namespace circlet::ops {
namespace {

void cast_shape(Inference& op) {
  op.set_dtype(op.option<DType>("out_data_type"));
  same_as_input(op);
}

Constants cast(const Evaluation& op) { return op.constant().cast(op.results[0].dtype); }

void real_result_shape(Inference& op) {
  op.set_dtype(op.input().dtype() == DType::COMPLEX128 ? DType::FLOAT64 : DType::FLOAT32);
  same_as_input(op);
}

Constants dequantize(const Evaluation& op) {
  return dequantized(op.constant(), op.input().type()).cast(op.results[0].dtype);
}

// A wider element becomes a last axis of narrower ones, and the other way round.
void bitcast_shape(Inference& op) {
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

Arrays reinterpreted(const Evaluation& op) {
  const Array x = op.array();
  Array result = op.allocate(op.results[0].dtype);
  std::ranges::copy(x.bytes(), result.bytes().begin());
  return result;
}

// The conversion to the result's type does the work.
Arrays unchanged(const Evaluation& op) { return op.array(); }

Arrays requantized(const Evaluation& op) {
  if (!is_affine(op.input().type()) || !is_affine(op.results[0])) return {};
  const Multiplier multiplier(Affine(op.input().type()).scale / Affine(op.results[0]).scale);
  Array steps = centered(op, 0).cast(DType::INT64);
  for (int64_t& step : std::span(steps.data<int64_t>(), steps.count())) step = multiplier(step);
  return finished(op, steps);
}

Arrays complex_part(const Evaluation& op) {
  const Array x = op.array();
  const auto* from = reinterpret_cast<const std::complex<float>*>(x.bytes().data());
  Array result = op.allocate();
  const Op code = op.operation.op;
  std::transform(from, from + x.count(), result.data<float>(), [=](std::complex<float> z) {
    return code == Op::REAL ? z.real() : code == Op::IMAG ? z.imag() : std::abs(z);
  });
  return result.cast(op.results[0].dtype);
}

bool converts(const Evaluation& op) { return can_cast(op.input().dtype(), op.results[0].dtype); }
bool is_complex(const Evaluation& op) {
  return op.input().dtype() == DType::COMPLEX64 && is_float(op.results[0].dtype);
}

Entry of_complex(Op op) { return elementwise(op, real_result_shape, {.compute = complex_part, .accepts = is_complex}); }

const Family kConvertFamily{
    elementwise(Op::CAST, cast_shape, {.stream = cast, .accepts = converts}),
    elementwise(Op::DEQUANTIZE, real_result_shape, {.stream = dequantize, .accepts = converts}),
    elementwise(Op::QUANTIZE, same_as_input, reals(unchanged, requantized)),
    {Op::BITCAST, bitcast_shape, stored(reinterpreted)},
    of_complex(Op::REAL),
    of_complex(Op::IMAG),
    of_complex(Op::COMPLEX_ABS),
};

}  // namespace
}  // namespace circlet::ops
