// Operators that put tensors into a larger one.
#include "kernels/strided_copy.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

// The shape of the first input whose rank is known, once it is clear that the inputs are of one type.
Shape leading_shape(const ShapeCall& op) {
  for (size_t i = 0; i < std::max<size_t>(op.inputs.size(), 1); ++i) op.expect_same_dtype(0, i);
  const auto ranked = std::ranges::find_if(op.inputs, &Value::has_rank);
  if (ranked == op.inputs.end()) throw UnknownRank();
  return ranked->shape();
}

void concatenation_shape(ShapeCall& op) {
  Shape shape = leading_shape(op);
  const int64_t rank = std::ssize(shape);
  const int64_t along = normalized_axis(op.option("axis"), rank);
  shape[along] = 0;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Shape part = op.shape(i, rank);
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (axis == along)
        shape[axis] = shape[axis] + part[axis];
      else if (op.input(i).has_rank())
        shape[axis] = op.conditions.equal(shape[axis], part[axis], Subject::axis(axis));
    }
  }
  op.set_shape(shape);
}

void pack_shape(ShapeCall& op) {
  Shape shape = leading_shape(op);
  for (const Value part : op.inputs) {
    if (part.has_rank()) shape = op.same_shape(shape, part.shape());
  }
  shape.insert(shape.begin() + normalized_axis(op.option("axis"), std::ssize(shape) + 1), std::ssize(op.inputs));
  op.set_shape(shape);
}

Arrays concatenated(const KernelCall& op) {
  const Dims dims = op.result_dims();
  const auto [outer, length, inner] = Around(dims, op.option("axis"));
  Array result(op.input().dtype(), {outer, length * inner});
  Dims begin{0, 0};
  for (size_t i = 0; i < op.inputs.size() && outer > 0; ++i) {
    const Array part = op.array(i);
    paste(part.reshaped({outer, part.count() / outer}), begin, result);
    begin[1] += part.count() / outer;
  }
  return result.reshaped(dims);
}

void pad_shape(ShapeCall& op) {
  const int64_t rank = op.input().has_rank() ? op.input().rank() : std::ssize(op.values(1)) / 2;
  Shape shape = op.shape(0, rank);
  const Shape margins = op.sizes(1, 2 * rank);
  op.expect_count(2, 1, "the number of values to pad with");
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Size widest = max(margins[2 * axis], margins[2 * axis + 1]);
    if (op.operation.op == Op::MIRROR_PAD && widest != 0) {
      const int64_t edge = op.option<MirrorPadMode>("mode") == MirrorPadMode::REFLECT ? 1 : 0;
      op.conditions.at_least(shape[axis], widest + edge, "the axis that is mirrored");
    }
    shape[axis] = shape[axis] + margins[2 * axis] + margins[2 * axis + 1];
  }
  op.set_shape(shape);
}

Dims leading_margins(const KernelCall& op) {
  const Dims margins = op.integers(1);
  Dims begin;
  for (size_t i = 0; i < margins.size(); i += 2) begin.push_back(margins[i]);
  return begin;
}

// Only the margins are filled: along each axis the two slabs, within what the axes before it leave.
Prepared padding_of(const KernelCall& op) {
  const Array value = op.has(2) ? op.array(2, op.input().dtype()) : zero_of(op.input().type());
  return [value, begin = leading_margins(op), dims = op.result_dims()](std::span<Array> operands) {
    const Dims& inner = operands[0].dims();
    Array result(value.dtype(), dims);
    const size_t width = byte_width(value.dtype());
    const Dims strides = strides_of(dims);
    Dims slab = dims;
    int64_t corner = 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      for (const auto [first, end] :
           {std::pair<int64_t, int64_t>(0, begin[axis]), {begin[axis] + inner[axis], dims[axis]}}) {
        slab[axis] = end - first;
        if (element_count(slab) == 0) continue;
        strided_copy(value.bytes().data(), Dims(dims.size()), &result.bytes()[(corner + first * strides[axis]) * width],
                     strides, slab, width);
      }
      slab[axis] = inner[axis];
      corner += begin[axis] * strides[axis];
    }
    paste(operands[0], begin, result);
    return result;
  };
}

Arrays padded(const KernelCall& op) { return run_once(padding_of(op), op, at(0)); }

Prepared prepare_padding(const KernelCall& op) { return !op.has(2) || op.is_fixed(2) ? padding_of(op) : nullptr; }

// One axis at a time, so that the corners mirror what is already mirrored.
Arrays mirrored(const KernelCall& op) {
  const Dims margins = op.integers(1);
  const int64_t edge = op.option<MirrorPadMode>("mode") == MirrorPadMode::REFLECT ? 1 : 0;
  Array x = op.array();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = margins[2 * axis];
    const int64_t after = margins[2 * axis + 1];
    if (before + after == 0) continue;
    Dims dims = x.dims();
    const auto [outer, length, inner] = Around(dims, axis);
    const Constant rows(x.reshaped({outer, length, inner}));
    const auto backwards = [&](int64_t from, int64_t count) {
      return rows.sliced({0, from, 0}, {outer, count, inner}, {1, -1, 1}).load();
    };
    dims[axis] += before + after;
    Array wider(x.dtype(), {outer, dims[axis], inner});
    paste(backwards(before - 1 + edge, before), {0, 0, 0}, wider);
    paste(rows.load(), {0, before, 0}, wider);
    paste(backwards(length - 1 - edge, after), {0, before + length, 0}, wider);
    x = wider.reshaped(dims);
  }
  return x;
}

void update_slice_shape(ShapeCall& op) {
  op.expect_same_dtype(0, 1);
  same_as_input(op);
  const int64_t rank = op.input().rank();
  const Shape update = op.shape(1, rank);
  op.expect_count(2, rank, "the number of start indices and the rank");
  for (int64_t axis = 0; axis < rank; ++axis)
    op.conditions.at_least(op.shape()[axis], update[axis], Subject::axis(axis));
}

Arrays updated(const KernelCall& op) {
  Array result = copy_of(op.array());
  const Array update = op.array(1);
  Dims begin = op.integers(2);
  for (size_t axis = 0; axis < begin.size(); ++axis) {
    begin[axis] = std::clamp<int64_t>(begin[axis], 0, result.dims()[axis] - update.dims()[axis]);
  }
  paste(update, begin, result);
  return result;
}

// DILATE puts `step - 1` copies of a value between the neighbours along each axis.
void dilate_shape(ShapeCall& op) {
  Shape shape = op.shape();
  const Shape steps = op.sizes(1, std::ssize(shape));
  op.expect_count(2, 1, "the number of values to fill with");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    op.conditions.at_least(steps[axis], 1, "a dilation");
    shape[axis] = max((shape[axis] - 1) * steps[axis] + 1, 0);
  }
  op.set_shape(shape);
}

Arrays dilated(const KernelCall& op) {
  const Array x = op.array();
  Array result = filled_like(op.array(2, x.dtype()), op.result_dims());
  Dims strides = strides_of(result.dims());
  std::ranges::transform(strides, op.integers(1), strides.begin(), std::multiplies());
  strided_copy(x.bytes().data(), strides_of(x.dims()), result.bytes().data(), strides, x.dims(), byte_width(x.dtype()));
  return result;
}

const Family kJoinFamily{
    {.op = Op::CONCATENATION,
     .shape = concatenation_shape,
     .evaluator = moves(concatenated),
     .data_inputs = kAllInputs,
     .layout = {.roles = {Data}},
     .quantization = {.kernel = Selects}},
    {.op = Op::PACK,
     .shape = pack_shape,
     .evaluator = moves(concatenated),
     .data_inputs = kAllInputs,
     .quantization = kMaySelect},
    {.op = Op::PAD,
     .shape = pad_shape,
     .evaluator = with_prepare(moves(padded), prepare_padding),
     .data_inputs = at(0, 2),
     .layout = {.roles = {Data, PerAxis, Other}},
     .quantization = {.kernel = Pads}},
    {.op = Op::PADV2,
     .shape = pad_shape,
     .evaluator = with_prepare(moves(padded), prepare_padding),
     .data_inputs = at(0, 2),
     .layout = {.roles = {Data, PerAxis, Other}},
     .quantization = {.kernel = Pads}},
    {.op = Op::DILATE,
     .shape = dilate_shape,
     .evaluator = moves(dilated),
     .data_inputs = at(0, 2),
     .layout = {.roles = {Data, PerAxis, Other}}},
    {.op = Op::MIRROR_PAD,
     .shape = pad_shape,
     .evaluator = moves(mirrored),
     .layout = {.roles = {Data, PerAxis}},
     .quantization = {.kernel = Selects}},
    {.op = Op::DYNAMIC_UPDATE_SLICE,
     .shape = update_slice_shape,
     .evaluator = moves(updated),
     .data_inputs = at(0, 1),
     .layout = {.roles = {Data, Data, PerAxis}}},
};

}  // namespace
}  // namespace circlet::ops
