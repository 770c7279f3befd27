// Operators that reorder or repeat elements in a regular pattern.
#include "kernels/strided_copy.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

Permutation permutation_of(const Call& op) {
  Permutation permutation = op.integers(1);
  for (int64_t& axis : permutation) axis = normalized_axis(axis, std::ssize(permutation));
  if (!is_permutation(permutation)) fail(permutation, " is not an order of axes");
  return permutation;
}

void transpose_shape(ShapeCall& op) {
  // The rank holds even where the rest cannot be told.
  if (const Shape* order = op.input(1).elements(); !order || !is_fixed(*order))
    op.set_shape(unknown_shape(op.input().has_rank() ? op.input().rank() : std::ssize(op.values(1))));
  const Permutation permutation = permutation_of(op);
  op.set_shape(permuted(op.shape(0, std::ssize(permutation)), permutation));
  if (const auto axis = op.channel_axis()) {
    op.move_channels(inverse(permutation)[normalized_axis(*axis, std::ssize(permutation))]);
  }
}

Constants transposed(const KernelCall& op) { return op.constant().transposed(permutation_of(op)); }

Prepared prepare_transpose(const KernelCall& op) {
  const Dims dims = op.result_dims();
  return [dims, from = permuted(strides_of(op.dims()), permutation_of(op)),
          to = strides_of(dims)](std::span<Array> operands) {
    Array result(operands[0].dtype(), dims);
    strided_copy(operands[0].bytes().data(), from, result.bytes().data(), to, dims, byte_width(result.dtype()));
    return result;
  };
}

void reverse_shape(ShapeCall& op) {
  same_as_input(op);
  const std::vector<bool> reversed = op.named_axes(1, op.input().rank());
  if (const auto axis = op.channel_axis(); axis && reversed[normalized_axis(*axis, op.input().rank())]) {
    const int64_t last = op.input().size(*axis).value() - 1;
    op.move_channels(normalized_axis(*axis, op.input().rank()), /*result=*/0, /*first=*/last, /*step=*/-1);
  }
}

Constants reversed(const KernelCall& op) {
  const Dims dims = op.dims();
  Dims begin(dims.size(), 0);
  Dims steps(dims.size(), 1);
  const std::vector<bool> named = op.named_axes(1, std::ssize(dims));
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!named[axis]) continue;
    begin[axis] = dims[axis] - 1;
    steps[axis] = -1;
  }
  return op.constant().sliced(begin, dims, steps);
}

void broadcast_to_shape(ShapeCall& op) {
  Shape shape = op.sizes(1);
  op.set_shape(shape);
  const Shape& input = op.shape();
  if (input.size() > shape.size()) fail("cannot broadcast ", input, " to ", shape);
  const int64_t added = std::ssize(shape) - std::ssize(input);
  for (int64_t axis = added; axis < std::ssize(shape); ++axis) {
    const Size& size = input[axis - added];
    if (shape[axis] == 1 || never_equal(size, 1))
      shape[axis] = op.conditions.equal(size, shape[axis], Subject::axis(axis));
    else
      op.conditions.broadcast(size, shape[axis], Subject::axis(axis));
  }
  op.set_shape(shape);
  if (const auto axis = op.channel_axis()) op.move_channels(normalized_axis(*axis, std::ssize(input)) + added);
}

Constants broadcast(const KernelCall& op) { return op.constant().broadcast(op.result_dims()); }

void tile_shape(ShapeCall& op) {
  const Shape repeats = op.input().has_rank() ? op.sizes(1, op.input().rank()) : op.sizes(1);
  Shape shape = op.shape(0, std::ssize(repeats));
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * repeats[axis];
  op.set_shape(shape);
}

// Tiling is broadcasting: [a, b] becomes [1, a, 1, b], then [m, a, n, b], and then [m * a, n * b].
Constants tiled(const KernelCall& op) {
  const Dims dims = op.dims();
  const Dims repeats = op.integers(1);
  Dims single;
  Dims repeated;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    single.insert(single.end(), {1, dims[axis]});
    repeated.insert(repeated.end(), {repeats[axis], dims[axis]});
  }
  return op.constant().reshaped(single).broadcast(repeated).reshaped(op.result_dims());
}

Size blocks_in(const ShapeCall& op, const Size& size, const Size& block, Subject subject) {
  op.conditions.equal(floor_mod(size, block), 0, subject);
  return floor_div(size, block);
}

void depth_to_space_shape(ShapeCall& op) {
  const Shape x = op.shape(0, 4);
  const int64_t block = op.positive_option("block_size");
  const Size depth = blocks_in(op, x[3], block * block, "the channels left over after whole blocks");
  op.set_shape({x[0], x[1] * block, x[2] * block, depth});
}

void space_to_depth_shape(ShapeCall& op) {
  const Shape x = op.shape(0, 4);
  const int64_t block = op.positive_option("block_size");
  op.set_shape({x[0], blocks_in(op, x[1], block, "the rows left over after whole blocks"),
                blocks_in(op, x[2], block, "the columns left over after whole blocks"), x[3] * (block * block)});
}

Constants depth_to_space(const KernelCall& op) {
  const Dims x = op.dims();
  const int64_t block = op.option("block_size");
  const Constant blocks = op.constant().reshaped({x[0] * x[1], x[2], block, x[3] / block});
  return blocks.transposed({0, 2, 1, 3}).reshaped(op.result_dims());
}

Constants space_to_depth(const KernelCall& op) {
  const Dims y = op.result_dims();
  const int64_t block = op.option("block_size");
  return op.constant().reshaped({y[0] * y[1], block, y[2], y[3] / block}).transposed({0, 2, 1, 3}).reshaped(y);
}

void batch_blocks_shape(ShapeCall& op) {
  const bool to_batch = op.operation.op == Op::SPACE_TO_BATCH_ND;
  Shape shape = op.shape();
  op.set_shape(unknown_shape(std::ssize(shape)));
  const Shape blocks = op.sizes(1);
  if (blocks.size() >= shape.size()) fail("the blocks ", blocks, " have too many axes for ", op.input().type());
  const Shape margins = op.sizes(2, 2 * std::ssize(blocks));
  for (size_t i = 0; i < blocks.size(); ++i) {
    op.conditions.at_least(blocks[i], 1, "the size of a block");
    const Size margin = margins[2 * i] + margins[2 * i + 1];
    Size& size = shape[i + 1];
    size = to_batch ? blocks_in(op, size + margin, blocks[i], "what whole blocks leave over of a padded axis")
                    : op.as_size(size * blocks[i] - margin, "the size after cropping");
  }
  shape[0] = to_batch ? shape[0] * product(blocks)
                      : blocks_in(op, shape[0], product(blocks), "what whole blocks leave over of the batch");
  op.set_shape(shape);
}

// SPACE_TO_BATCH_ND is a pad, a reshape and a transpose, and BATCH_TO_SPACE_ND their inverses. For blocks of p x q:
//
//   padded       [batch, h * p, w * q, channels]
//   split        [batch, h, p, w, q, channels]
//   transposed   [p, q, batch, h, w, channels], whose first three axes are the new batch
struct BatchBlocks {
  BatchBlocks(const KernelCall& op, const Dims& space, const Dims& batched) : padded(space), begin(space.size()) {
    const Dims blocks = op.integers(1);
    const Dims margins = op.integers(2);
    const int64_t count = std::ssize(blocks);
    split = {space[0]};
    for (int64_t i = 0; i < count; ++i) {
      split.insert(split.end(), {batched[i + 1], blocks[i]});
      padded[i + 1] = batched[i + 1] * blocks[i];
      begin[i + 1] = margins[2 * i];
      order.push_back(2 * i + 2);
    }
    split.push_back(element_count(std::span(space).subspan(count + 1)));
    order.push_back(0);
    for (int64_t i = 0; i <= count; ++i) order.push_back(2 * i + 1);
  }

  Dims padded;
  Dims begin;  // Where the unpadded tensor lies in the padded one.
  Dims split;
  Permutation order;  // Of the transpose.
};

Constants batch_to_space(const KernelCall& op) {
  const Dims dims = op.result_dims();
  const BatchBlocks layout(op, dims, op.dims());
  const Constant blocks = op.constant().reshaped(permuted(layout.split, layout.order));
  return blocks.transposed(inverse(layout.order))
      .reshaped(layout.padded)
      .sliced(layout.begin, dims, Dims(dims.size(), 1));
}

Arrays space_to_batch(const KernelCall& op) {
  const BatchBlocks layout(op, op.dims(), op.result_dims());
  Array padded = filled_like(zero_of(op.input().type()), layout.padded);
  paste(op.array(), layout.begin, padded);
  return Constant(padded).reshaped(layout.split).transposed(layout.order).reshaped(op.result_dims()).load();
}

const Family kRearrangeFamily{
    {.op = Op::TRANSPOSE,
     .shape = transpose_shape,
     .evaluator = with_prepare(views(transposed), prepare_transpose),
     .layout = {.effect = AxisEffect::Transposed},
     .quantization = {.kernel = Selects, .folds_per_axis = true}},
    {.op = Op::REVERSE_V2,
     .shape = reverse_shape,
     .evaluator = views(reversed),
     .layout = {.roles = {Data, Axes}},
     .quantization = kMaySelect},
    {.op = Op::BROADCAST_TO,
     .shape = broadcast_to_shape,
     .evaluator = views(broadcast),
     .layout = {.roles = {Data, PerAxis}},
     .quantization = kMaySelect},
    {.op = Op::TILE,
     .shape = tile_shape,
     .evaluator = views(tiled),
     .layout = {.roles = {Data, PerAxis}},
     .quantization = kMaySelect},
    {.op = Op::DEPTH_TO_SPACE,
     .shape = depth_to_space_shape,
     .evaluator = views(depth_to_space),
     .quantization = {.kernel = Selects}},
    {.op = Op::SPACE_TO_DEPTH,
     .shape = space_to_depth_shape,
     .evaluator = views(space_to_depth),
     .quantization = {.kernel = Selects}},
    {.op = Op::BATCH_TO_SPACE_ND,
     .shape = batch_blocks_shape,
     .evaluator = views(batch_to_space),
     .quantization = kMaySelect},
    {.op = Op::SPACE_TO_BATCH_ND,
     .shape = batch_blocks_shape,
     .evaluator = moves(space_to_batch),
     .quantization = {.optional_kernel = Pads}},
};

}  // namespace
}  // namespace circlet::ops
