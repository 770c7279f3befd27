// Operators that make a tensor from a shape or a few numbers.
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "ops/elements.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

void shape_shape(ShapeCall& op) {
  op.set_dtype(index_dtype(op.option<DType>("out_type")));
  op.set_shape({op.input().has_rank() ? Size(op.input().rank()) : Size::unknown()});
}

std::optional<Shape> shape_elements(const KernelCall& op) { return op.input().type().shape; }

Constants shape_of(const KernelCall& op) { return Constant(Array::of(op.dims()).cast(op.results[0].dtype)); }

void rank_shape(ShapeCall& op) {
  op.set_dtype(DType::INT32);
  op.set_shape({});
}

std::optional<Shape> rank_elements(const KernelCall& op) {
  return op.input().has_rank() ? std::optional(Shape{op.input().rank()}) : std::nullopt;
}

Constants rank_of(const KernelCall& op) {
  return Constant(Array::of<int64_t>({op.input().rank()}, {}).cast(op.results[0].dtype));
}

void broadcast_args_shape(ShapeCall& op) { op.set_shape({max(op.shape(0, 1)[0], op.shape(1, 1)[0])}); }

Shape broadcast_args(const Shape& a, const Shape& b) { return Conditions().broadcast(a, b); }

std::optional<Shape> broadcast_args_elements(const KernelCall& op) {
  const Shape* a = op.input(0).elements();
  const Shape* b = op.input(1).elements();
  return a && b ? std::optional(broadcast_args(*a, *b)) : std::nullopt;
}

Arrays broadcast_shapes(const KernelCall& op) {
  return Array::of(to_dims(broadcast_args(to_shape(op.integers(0)), to_shape(op.integers(1)))));
}

void fill_shape(ShapeCall& op) {
  op.expect_count(1, 1, "the number of values to fill with");
  op.set_shape(op.sizes(0));
}

Constants filled(const KernelCall& op) { return op.constant(1).reshaped({}).broadcast(op.result_dims()); }

Constants zeros_like(const KernelCall& op) { return Constant(zero_of(op.results[0])).broadcast(op.result_dims()); }

std::optional<Shape> zero_elements(const KernelCall& op) { return Shape(element_count(op.result_dims())); }

Size range_length(const ShapeCall& op) {
  const Shape* whole_start = op.input(0).elements();
  const Shape* whole_limit = op.input(1).elements();
  const Shape* whole_step = op.input(2).elements();
  if (whole_step && whole_step->at(0) == 0) fail("its step is 0");
  if (whole_start && whole_limit && whole_step)
    return max(ceil_div(whole_limit->at(0) - whole_start->at(0), whole_step->at(0)), 0);

  const std::optional<double> start = op.input(0).scalar();
  const std::optional<double> limit = op.input(1).scalar();
  const std::optional<double> step = op.input(2).scalar();
  if (!start || !limit || !step) return Size::unknown();
  // In single precision, as LiteRT counts.
  const float steps = std::ceil((static_cast<float>(*limit) - static_cast<float>(*start)) / static_cast<float>(*step));
  if (!(std::abs(steps) < 1e18F))
    fail("the range from ", *start, " to ", *limit, " in steps of ", *step, " has no end");
  return std::max<int64_t>(static_cast<int64_t>(steps), 0);
}

void range_shape(ShapeCall& op) {
  for (size_t i = 0; i < 3; ++i) {
    op.expect_same_dtype(0, i);
    op.expect_count(i, 1, "the number of elements of a range's start, limit or step");
  }
  op.set_shape({op.as_size(range_length(op), "the length of the range")});
}

std::optional<Shape> range_elements(const KernelCall& op) {
  const Shape* start = op.input(0).elements();
  const Shape* step = op.input(2).elements();
  if (!start || !step) return std::nullopt;
  Shape elements(op.result_dims()[0]);
  for (int64_t i = 0; i < std::ssize(elements); ++i) elements[i] = start->at(0) + step->at(0) * i;
  return elements;
}

Arrays range(const KernelCall& op) {
  return with_numbers(op.array(0), [&]<class T>(const T* start) {
    Array result = op.allocate(dtype_of<T>());
    const T step = op.array(2).to_vector<T>()[0];
    T value = *start;
    for (T& element : std::span(result.data<T>(), result.count())) {
      element = value;
      value = wrapping_add(value, step);
    }
    return result;
  });
}

void one_hot_shape(ShapeCall& op) {
  op.expect_integers(0);
  op.expect_same_dtype(2, 3);
  for (const size_t i : {2, 3}) op.expect_count(i, 1, "the number of on and off values");
  Shape shape = op.shape(0);
  shape.insert(shape.begin() + normalized_axis(op.option("axis"), std::ssize(shape) + 1), op.sizes(1, 1)[0]);
  op.set_shape(shape);
}

Arrays one_hot(const KernelCall& op) {
  const Array on = op.array(2);
  Array result = filled_like(op.array(3, on.dtype()), op.result_dims());
  const auto [outer, depth, inner] = Around(result.dims(), op.option("axis"));
  const Dims indices = op.constant(0).to_vector<int64_t>();
  const size_t width = on.bytes().size();
  for (int64_t i = 0; i < outer * inner; ++i) {
    if (indices[i] < 0 || indices[i] >= depth) continue;
    const int64_t place = (i / inner * depth + indices[i]) * inner + i % inner;
    std::memcpy(&result.bytes()[place * width], on.bytes().data(), width);
  }
  return result;
}

void matrix_diag_shape(ShapeCall& op) {
  Shape shape = op.shape_from_rank(0, 1);
  shape.push_back(Size(shape.back()));
  op.set_shape(shape);
}

void matrix_set_diag_shape(ShapeCall& op) {
  op.expect_same_dtype(0, 1);
  same_as_input(op);
  Shape diagonals = op.shape_from_rank(0, 2);
  const Size columns = diagonals.back();
  diagonals.pop_back();
  diagonals.back() = min(diagonals.back(), columns);
  op.same_shape(op.shape(1), diagonals);
}

Arrays with_diagonals(Array matrices, const Array& diagonals) {
  if (matrices.dtype() != diagonals.dtype()) unsupported("cannot join ", matrices.dtype(), " and ", diagonals.dtype());
  const auto [count, rows, columns] = Around(matrices.dims(), -2);
  const int64_t length = std::min(rows, columns);
  const size_t width = byte_width(matrices.dtype());
  for (int64_t i = 0; i < count * length; ++i) {
    const int64_t place = i / length * rows * columns + i % length * (columns + 1);
    std::memcpy(&matrices.bytes()[place * width], &diagonals.bytes()[i * width], width);
  }
  return matrices;
}

Arrays matrix_diag(const KernelCall& op) {
  return with_diagonals(filled_like(zero_of(op.input().type()), op.result_dims()), op.array());
}

Arrays matrix_set_diag(const KernelCall& op) { return with_diagonals(copy_of(op.array()), op.array(1)); }

void band_part_shape(ShapeCall& op) { op.set_shape(op.shape_from_rank(0, 2)); }

// A negative number of diagonals keeps that whole triangle.
Arrays band_part(const KernelCall& op) {
  Array result = copy_of(op.array());
  const auto [count, rows, columns] = Around(result.dims(), -2);
  const int64_t below = op.integer(1);
  const int64_t above = op.integer(2);
  const Array zero = zero_of(op.input().type());
  for (int64_t i = 0; i < result.count(); ++i) {
    const int64_t offset = i % columns - i / columns % rows;
    if ((below >= 0 && -offset > below) || (above >= 0 && offset > above)) {
      std::ranges::copy(zero.bytes(), &result.bytes()[i * zero.bytes().size()]);
    }
  }
  return result;
}

void random_shape(ShapeCall& op) {
  op.set_dtype(DType::FLOAT32);
  op.set_shape(op.sizes(0));
}

// The same seeds give the same numbers in every run, so that two models can be compared. They are not LiteRT's.
Arrays random_values(const KernelCall& op) {
  std::mt19937 engine(static_cast<uint32_t>(op.option("seed")) * 31 + static_cast<uint32_t>(op.option("seed2")));
  const auto uniform = [&] { return static_cast<float>(engine() >> 8) * 0x1p-24F; };
  Array result = op.allocate();
  std::generate_n(result.data<float>(), result.count(), [&] {
    const float first = uniform();
    if (op.operation.op == Op::RANDOM_UNIFORM) return first;
    // The Box-Muller transform.
    return std::sqrt(-2 * std::log(1 - first)) * std::cos(2 * std::numbers::pi_v<float> * uniform());
  });
  return result;
}

const Family kGenerateFamily{
    {.op = Op::SHAPE, .shape = shape_shape, .evaluator = {.stream = shape_of}, .elements = shape_elements},
    {.op = Op::RANK, .shape = rank_shape, .evaluator = {.stream = rank_of}, .elements = rank_elements},
    {.op = Op::BROADCAST_ARGS,
     .shape = broadcast_args_shape,
     .evaluator = numbers(broadcast_shapes),
     .elements = broadcast_args_elements},
    {.op = Op::FILL, .shape = fill_shape, .evaluator = views(filled), .data_inputs = at(1)},
    {.op = Op::ZEROS_LIKE,
     .shape = same_as_input,
     .evaluator = views(zeros_like),
     .elements = zero_elements,
     .layout = {.roles = {Data}, .effect = AxisEffect::Elementwise}},
    {.op = Op::RANGE, .shape = range_shape, .evaluator = numbers(range), .elements = range_elements},
    {.op = Op::ONE_HOT, .shape = one_hot_shape, .evaluator = moves(one_hot), .data_inputs = at(2, 3)},
    {.op = Op::MATRIX_DIAG, .shape = matrix_diag_shape, .evaluator = moves(matrix_diag)},
    {.op = Op::MATRIX_SET_DIAG,
     .shape = matrix_set_diag_shape,
     .evaluator = moves(matrix_set_diag),
     .data_inputs = at(0, 1)},
    {.op = "MatrixBandPart", .shape = band_part_shape, .evaluator = moves(band_part)},
    {.op = Op::RANDOM_UNIFORM, .shape = random_shape, .evaluator = numbers(random_values)},
    {.op = Op::RANDOM_STANDARD_NORMAL, .shape = random_shape, .evaluator = numbers(random_values)},
};

}  // namespace
}  // namespace circlet::ops
