// Operators that place elements by index.
#include <cstring>

#include "ops/entry.h"
#include "ops/families/indices.h"

namespace circlet::ops {
namespace {

void scatter_nd_shape(ShapeCall& op) {
  op.expect_integers(0);
  const Shape shape = op.sizes(2);
  op.set_shape(shape);
  const Shape& indices = op.shape_from_rank(0, 1);
  const int64_t depth = index_depth(indices, std::ssize(shape));
  op.same_shape(op.shape(1), joined({std::span(indices).first(indices.size() - 1), std::span(shape).subspan(depth)}));
}

// Sums the rows of `updates` into those of the result that `rows` names.
Arrays summed_rows(const Array& updates, const Dims& rows, const Dims& dims) {
  return with_numbers(updates, [&]<class T>(const T* from) {
    Array result = zeros(dtype_of<T>(), dims);
    const int64_t length = rows.empty() ? 0 : updates.count() / std::ssize(rows);
    for (const int64_t row : rows) {
      T* to = result.data<T>() + row * length;
      for (int64_t i = 0; i < length; ++i) to[i] = wrapping_add(to[i], from[i]);
      from += length;
    }
    return result;
  });
}

Arrays scattered(const KernelCall& op) {
  return summed_rows(op.array(1), flat_indices(op.array(0), op.result_dims()), op.result_dims());
}

void segment_sum_shape(ShapeCall& op) {
  op.expect_integers(1);
  Shape shape = op.shape_from_rank(0, 1);
  op.conditions.equal(shape[0], op.shape(1, 1)[0], "the number of rows and of segment ids");
  const std::optional<Dims> ids = op.input(1).integers();
  if (!ids)
    shape[0] = Size::unknown();
  else if (ids->empty())
    shape[0] = 0;
  else
    shape[0] = op.as_size(Size(std::ranges::max(*ids)) + 1, "the number of segments");
  op.results[0].varies = true;
  op.set_shape(shape);
}

Arrays segment_sums(const KernelCall& op) {
  const Dims rows = flat_indices(op.array(1), /*rows=*/op.dims(1)[0], /*depth=*/1, op.result_dims());
  return summed_rows(op.array(), rows, op.result_dims());
}

void unsorted_segment_shape(ShapeCall& op) {
  op.expect_integers(1);
  const std::span<const Size> data = op.shape_from_rank(0, op.input(1).rank());
  const Shape& ids = op.shape(1);
  op.same_shape(Shape(data.begin(), data.begin() + std::ssize(ids)), ids);
  op.set_shape(joined({op.sizes(2, 1), data.subspan(ids.size())}));
}

// What a segment without any rows holds.
float empty_segment_value(Op code) {
  if (code == Op::UNSORTED_SEGMENT_MAX) return std::numeric_limits<float>::lowest();
  if (code == Op::UNSORTED_SEGMENT_MIN) return std::numeric_limits<float>::max();
  return code == Op::UNSORTED_SEGMENT_PROD ? 1 : 0;
}

// A row with a negative id is left out.
Arrays unsorted_segments(const KernelCall& op) {
  const Op code = op.operation.op;
  const Dims ids = op.constant(1).to_vector<int64_t>();
  const Around rows(op.result_dims(), 0);
  return with_numbers(op.array(), [&]<class T>(const T* from) {
    // By way of the input's own type, so that it saturates to that type's range.
    const Array start = Array::of<float>({empty_segment_value(code)}).cast(op.input().dtype());
    Array result = filled_like(start.cast(dtype_of<T>()), op.result_dims());
    for (const int64_t id : ids) {
      if (id >= 0) {
        T* to = result.data<T>() + checked_index(id, rows.length) * rows.inner;
        std::transform(to, to + rows.inner, from, to, [=](T a, T b) {
          if (code == Op::UNSORTED_SEGMENT_SUM) return wrapping_add(a, b);
          if (code == Op::UNSORTED_SEGMENT_PROD) return wrapping_mul(a, b);
          return code == Op::UNSORTED_SEGMENT_MAX ? std::max(a, b) : std::min(a, b);
        });
      }
      from += rows.inner;
    }
    return result;
  });
}

void sparse_to_dense_shape(ShapeCall& op) {
  op.expect_integers(0);
  op.expect_same_dtype(2, 3);
  op.expect_count(3, 1, "the number of default values");
  const Shape shape = op.sizes(1);
  op.set_shape(shape);
  const Shape& indices = op.shape(0);
  if (indices.size() > 2) fail("its indices must be a list of positions, and are ", op.input(0).type());
  op.conditions.equal(indices.size() == 2 ? indices[1] : 1, std::ssize(shape), "the length of an index and the rank");
  if (op.input(2).rank() > 0)
    op.expect_count(2, indices.empty() ? 1 : indices[0], "the number of values and of indices");
}

Arrays sparse_to_dense(const KernelCall& op) {
  const Array indices = op.array(0);
  const Array values = op.array(2);
  Array result = filled_like(op.array(3, values.dtype()), op.result_dims());
  const Dims places = flat_indices(indices, indices.rank() == 0 ? 1 : indices.dims()[0], result.rank(), result.dims());
  const size_t width = byte_width(values.dtype());
  for (size_t i = 0; i < places.size(); ++i) {
    std::memcpy(&result.bytes()[places[i] * width], &values.bytes()[values.rank() == 0 ? 0 : i * width], width);
  }
  return result;
}

const Family kScatterFamily{
    {.op = Op::SCATTER_ND, .shape = scatter_nd_shape, .evaluator = numbers(scattered), .data_inputs = at(1)},
    {.op = Op::SEGMENT_SUM, .shape = segment_sum_shape, .evaluator = numbers(segment_sums)},
    {.op = Op::UNSORTED_SEGMENT_SUM, .shape = unsorted_segment_shape, .evaluator = numbers(unsorted_segments)},
    {.op = Op::UNSORTED_SEGMENT_PROD, .shape = unsorted_segment_shape, .evaluator = numbers(unsorted_segments)},
    {.op = Op::UNSORTED_SEGMENT_MAX, .shape = unsorted_segment_shape, .evaluator = numbers(unsorted_segments)},
    {.op = Op::UNSORTED_SEGMENT_MIN, .shape = unsorted_segment_shape, .evaluator = numbers(unsorted_segments)},
    {.op = Op::SPARSE_TO_DENSE,
     .shape = sparse_to_dense_shape,
     .evaluator = moves(sparse_to_dense),
     .data_inputs = at(2, 3)},
};

}  // namespace
}  // namespace circlet::ops
