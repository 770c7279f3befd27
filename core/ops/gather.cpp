// Operators that pick or place elements by index.
#include <cstring>

#include "ops/encoding.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

Shape joined(std::initializer_list<std::span<const Size>> parts) {
  Shape shape;
  for (const std::span<const Size> part : parts) shape.insert(shape.end(), part.begin(), part.end());
  return shape;
}

// The rows of `table` that `row_at` names, for each row of the result. A large table is read only where it is needed.
template <class RowAt>
Array gathered_rows(const Constant& table, int64_t row_length, Dims dims, RowAt row_at) {
  constexpr uint64_t kSmallTable = 1 << 20;
  Array result(table.dtype(), std::move(dims));
  const size_t width = row_length * byte_width(table.dtype());
  const int64_t rows = result.count() == 0 ? 0 : result.count() / row_length;
  const bool sparse =
      table.byte_size() > kSmallTable && table.byte_size() / kSmallTable * 16 > static_cast<uint64_t>(rows);
  const Array whole = sparse ? Array() : table.load();
  std::byte* to = result.bytes().data();
  for (int64_t row = 0; row < rows; ++row, to += width) {
    const uint64_t offset = row_at(row) * width;
    if (sparse)
      table.read(offset, {to, width});
    else
      std::memcpy(to, &whole.bytes()[offset], width);
  }
  return result;
}

int64_t batch_rank(const Call& op) {
  const int64_t batch = op.option("batch_dims");
  return batch < 0 ? batch + op.input(1).rank() : batch;
}

void gather_shape(Inference& op) {
  op.expect_integers(1);
  const std::span<const Size> data = op.shape(0);
  const std::span<const Size> indices = op.shape(1);
  const int64_t axis = normalized_axis(op.option("axis"), std::ssize(data));
  const int64_t batch = batch_rank(op);
  if (batch < 0 || batch > axis || batch > std::ssize(indices)) fail("batch_dims is ", batch, ", and the axis ", axis);
  for (int64_t i = 0; i < batch; ++i) op.conditions.equal(data[i], indices[i], Subject::axis(i));
  op.set_shape(joined({data.first(axis), indices.subspan(batch), data.subspan(axis + 1)}));

  const Shape* known = op.is_running() ? nullptr : op.input(1).elements();
  if (known && !known->empty() && is_fixed(*known)) {
    const Size furthest = std::ranges::max(to_dims(*known));
    op.conditions.at_least(data[axis], furthest + 1, "the axis that it takes an index of");
  }
  if (const auto channels = op.channel_axis(); channels && op.declared.empty()) {
    if (*channels == axis) unsupported("it would mix up the channels of a tensor that has a scale for each");
    op.move_channels(*channels < axis ? *channels : *channels + std::ssize(indices) - batch - 1);
  }
}

Arrays gathered(const Evaluation& op) {
  const Dims dims = op.dims();
  const Around around(dims, op.option("axis"));
  const Dims indices = op.constant(1).to_vector<int64_t>();
  const int64_t batches = std::max<int64_t>(element_count(std::span(dims).first(batch_rank(op))), 1);
  const int64_t picks = std::ssize(indices) / batches;
  return gathered_rows(op.constant(), around.inner, op.result_dims(), [&](int64_t row) {
    const int64_t outer = row / picks;
    const int64_t index = indices[outer / (around.outer / batches) * picks + row % picks];
    return outer * around.length + checked_index(index, around.length);
  });
}

bool keeps_rank(const Node& node) {
  return node.option("batch_dims") == 0 && node.input(1).has_rank() && node.input(1).rank() == 1;
}

// How many axes one index names. It must be known for the rank to be.
int64_t index_depth(const Shape& indices, int64_t rank) {
  if (!indices.back().is_constant()) throw UnknownRank();
  const int64_t depth = indices.back().value();
  if (depth > rank) fail("its indices name ", depth, " axes of a tensor of rank ", rank);
  return depth;
}

// The positions that the rows of `indices` name among the leading axes of `dims`.
Dims flat_indices(const Array& indices, int64_t rows, int64_t depth, const Dims& dims) {
  const Dims coordinates = indices.to_vector<int64_t>();
  Array flat = zeros(DType::INT64, {rows});
  for (int64_t row = 0; row < rows; ++row) {
    int64_t& position = flat.data<int64_t>()[row];
    for (int64_t i = 0; i < depth; ++i)
      position = position * dims[i] + checked_index(coordinates[row * depth + i], dims[i]);
  }
  return flat.to_vector<int64_t>();
}

Dims flat_indices(const Array& indices, const Dims& dims) {
  return flat_indices(indices, element_count(std::span(indices.dims()).first(indices.rank() - 1)),
                      indices.dims().back(), dims);
}

void gather_nd_shape(Inference& op) {
  op.expect_integers(1);
  const Shape& indices = op.shape_from_rank(1, 1);
  const int64_t depth = index_depth(indices, op.input().rank());
  op.set_shape(joined({std::span(indices).first(indices.size() - 1), std::span(op.shape()).subspan(depth)}));
}

Arrays gathered_nd(const Evaluation& op) {
  const Dims dims = op.dims();
  const Dims rows = flat_indices(op.array(1), dims);
  const int64_t length = element_count(std::span(dims).subspan(op.dims(1).back()));
  return gathered_rows(op.constant(), length, op.result_dims(), [&](int64_t row) { return rows[row]; });
}

void embedding_lookup_shape(Inference& op) {
  op.expect_integers(0);
  if (op.input(1).type().is_per_axis()) op.set_dtype(DType::FLOAT32);
  Shape shape = op.shape_from_rank(1, 1);
  shape[0] = op.shape(0, 1)[0];
  op.set_shape(shape);
}

Arrays looked_up(const Evaluation& op) {
  const bool is_hybrid = op.results[0].dtype != op.input(1).dtype();
  const Constant table = is_hybrid ? dequantized(op.constant(1), op.input(1).type()) : op.constant(1);
  const Around around(table.dims(), 0);
  const Dims ids = op.constant(0).to_vector<int64_t>();
  const auto row_at = [&](int64_t row) { return checked_index(ids[row], around.length); };
  return gathered_rows(table, around.inner, op.result_dims(), row_at).cast(op.results[0].dtype);
}

void scatter_nd_shape(Inference& op) {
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
      for (int64_t i = 0; i < length; ++i) to[i] = wrapping_add(to[i], *from++);
    }
    return result;
  });
}

Arrays scattered(const Evaluation& op) {
  return summed_rows(op.array(1), flat_indices(op.array(0), op.result_dims()), op.result_dims());
}

void segment_sum_shape(Inference& op) {
  op.expect_integers(1);
  Shape shape = op.shape_from_rank(0, 1);
  op.conditions.equal(shape[0], op.shape(1, 1)[0], "the number of rows and of segment ids");
  const std::optional<Dims> ids = op.input(1).integers();
  shape[0] = !ids           ? Size::unknown()
             : ids->empty() ? 0
                            : op.as_size(Size(std::ranges::max(*ids)) + 1, "the number of segments");
  op.results[0].varies = true;
  op.set_shape(shape);
}

Arrays segment_sums(const Evaluation& op) {
  return summed_rows(op.array(), flat_indices(op.array(1), op.dims(1)[0], 1, op.result_dims()), op.result_dims());
}

void sparse_to_dense_shape(Inference& op) {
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

Arrays sparse_to_dense(const Evaluation& op) {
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

void reverse_sequence_shape(Inference& op) {
  op.expect_integers(1);
  same_as_input(op);
  const int64_t batch = normalized_axis(op.option("batch_dim"), op.input().rank());
  if (batch == normalized_axis(op.option("seq_dim"), op.input().rank()))
    fail("seq_dim and batch_dim are the same axis");
  op.expect_count(1, op.shape()[batch], "the number of lengths and the batch");
}

Arrays reversed_sequences(const Evaluation& op) {
  const Dims dims = op.dims();
  const Dims lengths = op.integers(1);
  const Around time(dims, op.option("seq_dim"));
  const Around batch(dims, op.option("batch_dim"));
  const int64_t run = std::min(time.inner, batch.inner);
  return gathered_rows(op.constant(), run, dims, [&](int64_t row) {
    const int64_t length = checked_index(lengths[row * run / batch.inner % batch.length], time.length + 1);
    const int64_t step = row * run / time.inner % time.length;
    return step < length ? row + (length - 1 - 2 * step) * (time.inner / run) : row;
  });
}

const Family family{
    {Op::GATHER, gather_shape, moves(gathered), {{Data, Other}, keeps_rank}},
    {Op::GATHER_ND, gather_nd_shape, moves(gathered_nd)},
    {Op::EMBEDDING_LOOKUP,
     embedding_lookup_shape,
     {.compute = looked_up,
      .accepts =
          [](const Evaluation& op) { return is_plain(op.input(1).dtype()) || op.input(1).type().is_quantized(); }},
     {},
     nullptr,
     at(1)},
    {Op::SCATTER_ND, scatter_nd_shape, numbers(scattered), {}, nullptr, at(1)},
    {Op::SEGMENT_SUM, segment_sum_shape, numbers(segment_sums)},
    {Op::SPARSE_TO_DENSE, sparse_to_dense_shape, moves(sparse_to_dense), {}, nullptr, at(2, 3)},
    {Op::REVERSE_SEQUENCE, reverse_sequence_shape, moves(reversed_sequences)},
};

}  // namespace
}  // namespace circlet::ops
