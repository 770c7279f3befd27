#include "formats/onnx/lowerings/summation.h"

#include "builder/indices.h"

namespace circlet::onnx {
namespace {

// Keeps the axis. One that is long by itself is cut into blocks.
Value sum_along(Value x, int64_t axis) {
  constexpr int64_t kBlock = 1024;
  if (x.size(axis) == 1) return x;
  if (!is_long_sum(x.size(axis))) return reduce(Op::SUM, x, {axis}, /*keep_dims=*/true);
  const Size outer = product(sizes_between(x.shape(), 0, axis));
  const Size inner = product(sizes_between(x.shape(), axis + 1, x.rank()));
  const Size blocks = ceil_div(x.size(axis), kBlock);
  const Value rows = reshape(x, {outer, x.size(axis), inner});
  const Value padded = pad(rows, Shape(3), {0, blocks * kBlock - x.size(axis), 0});
  const Value of_blocks = reduce(Op::SUM, reshape(padded, {outer * blocks, kBlock, inner}), {1}, /*keep_dims=*/false);
  Shape shape = x.shape();
  shape[axis] = 1;
  return reshape(reduce(Op::SUM, reshape(of_blocks, {outer, blocks, inner}), {1}, /*keep_dims=*/false), shape);
}

// A mean of such values can become an 8-bit operator, which adds integers.
bool is_dequantized(Value x) {
  const Node* transpose = x.producer_if(Op::TRANSPOSE);
  return (transpose ? transpose->input(0) : x).producer_if(Op::DEQUANTIZE) != nullptr;
}

}  // namespace

bool is_long_sum(const Size& count) {
  constexpr int64_t kLongestPlainSum = 1 << 16;
  constexpr int64_t kLargeSide = 2048;
  try {
    return !always_at_least(kLongestPlainSum, substitute(count, [](const Atom&) { return Size(kLargeSide); }));
  } catch (const Error&) {
    return true;  // A division by zero, as in `n // (h - w)`.
  }
}

Value reduce_accurately(Op op, Value x, const Dims& axes, bool keep_dims) {
  const bool adds_floats = is_float(x.dtype()) && (op == Op::SUM || (op == Op::MEAN && !is_dequantized(x)));
  if (!adds_floats) return reduce(op, x, axes, keep_dims);
  const Dims summed = normalized_axes(axes, x.rank());
  const Size count = product(permuted(x.shape(), summed));
  if (!is_long_sum(count)) return reduce(op, x, axes, keep_dims);
  Value total = x;
  for (const int64_t axis : summed) total = sum_along(total, axis);
  if (op == Op::MEAN) total = total / size_like(total, max(count, 1));
  return keep_dims ? total : squeeze(total, summed);
}

}  // namespace circlet::onnx
