#include "ops/shape_call.h"

#include "support/limits.h"

namespace circlet::ops {
namespace {

constexpr int64_t kMostResults = 1 << 16;

// A vector that is joined from [1, 3] and two computed numbers has no elements as a whole. This fills in the 1 and 3.
void fill_known_parts(Value vector, Shape& values) {
  if (const Node* cast = vector.producer_if(Op::CAST); cast && is_integer(cast->input(0).dtype())) {
    vector = cast->input(0);
  }
  const Node* joint = vector.producer();
  if (!joint || (joint->op != Op::CONCATENATION && joint->op != Op::PACK) || !vector.has_rank() || vector.rank() != 1) {
    return;
  }
  size_t next = 0;
  for (const Value part : joint->inputs()) {
    if (!part.type().is_fixed()) return;
    const Shape* known = part.elements();
    const int64_t count = product(part.shape()).value();
    for (int64_t i = 0; i < count && next < values.size(); ++i, ++next) {
      if (known && std::in_range<int32_t>((*known)[i].offset())) values[next] = (*known)[i];
    }
  }
}

}  // namespace

Shape ShapeCall::shape(size_t index, int64_t rank) const {
  const Value x = input(index);
  if (!x.has_rank()) return unknown_shape(rank);
  if (x.rank() != rank) fail("input ", index, " must have rank ", rank, ", and is ", x.type());
  return x.shape();
}

const Shape& ShapeCall::shape_from_rank(size_t index, int64_t least) const {
  const Value x = input(index);
  if (x.rank() < least) fail("input ", index, " must have at least rank ", least, ", and is ", x.type());
  return x.shape();
}

Shape ShapeCall::values(size_t index) const {
  const Value x = input(index);
  if (const Shape* known = x.elements()) return *known;
  if (!x.type().is_fixed()) throw UnknownRank();
  const int64_t count = product(x.shape()).value();
  if (count > kMostResults) fail("input ", index, " is too long for a list of sizes: ", x.type());
  if (x.constant() && x.constant()->is_available()) {
    if (const std::optional<Dims> fixed = x.integers()) return to_shape(*fixed);
    fail("input ", index, " must hold whole numbers, and is ", x.type());
  }
  Shape unknowns(count);
  for (Size& value : unknowns) value = Size::unknown(Interval{});
  fill_known_parts(x, unknowns);
  return unknowns;
}

Shape ShapeCall::values(size_t index, int64_t count) const {
  Shape found(count);
  if (input(index).type().is_fixed())
    found = values(index);
  else
    std::ranges::generate(found, [] { return Size::unknown(Interval{}); });
  if (std::ssize(found) != count) fail("input ", index, " must hold ", count, " numbers, not ", found.size());
  return found;
}

Size ShapeCall::as_size(const Size& value, Subject subject) const {
  if (!value.is_known()) return bounds(value).low >= 0 ? value : Size::unknown();
  conditions.at_least(value, 0, subject);
  if (value.is_constant() && value.value() > limits::kDimension) {
    fail(subject.text, " is ", value, "; the limit is ", limits::kDimension);
  }
  return value;
}

Shape ShapeCall::sizes(size_t index) const { return sizes(index, std::ssize(values(index))); }

Shape ShapeCall::sizes(size_t index, int64_t count) const {
  Shape found = values(index, count);
  for (Size& size : found) size = as_size(size, "a size that it is given");
  return found;
}

Shape ShapeCall::same_shape(const Shape& a, const Shape& b) const {
  if (a.size() != b.size()) fail("the shapes ", a, " and ", b, " must have the same rank");
  Shape common;
  for (int64_t axis = 0; axis < std::ssize(a); ++axis) {
    common.push_back(conditions.equal(a[axis], b[axis], Subject::axis(axis)));
  }
  return common;
}

void ShapeCall::expect_same_dtype(size_t a, size_t b) const {
  const Type& x = input(a).type();
  const Type& y = input(b).type();
  if (x.dtype != y.dtype && !x.is_quantized() && !y.is_quantized()) {
    fail("inputs ", a, " and ", b, " must have the same element type, and are ", x.dtype, " and ", y.dtype);
  }
}

void ShapeCall::expect_integers(size_t index) const {
  if (!is_integer(input(index).dtype())) fail("input ", index, " must hold integers, and is ", input(index).type());
}

void ShapeCall::expect_count(size_t index, const Size& count, Subject subject) const {
  if (has(index) && input(index).has_rank()) conditions.equal(product(shape(index)), count, subject);
}

void ShapeCall::set_count(int64_t count) {
  if (count < 0 || count > kMostResults) fail("it cannot have ", count, " outputs");
  results.resize(count, Inferred(results.at(0)));
}

void ShapeCall::set_dtype(DType dtype, size_t result) {
  Type& type = results.at(result).type;
  type.dtype = dtype;
  type.quantization = nullptr;
}

std::optional<int64_t> ShapeCall::channel_axis(size_t result) const {
  const Type& type = results.at(result).type;
  return type.is_per_axis() ? std::optional<int64_t>(type.quantization->axis) : std::nullopt;
}

void ShapeCall::move_channels(int64_t axis, size_t result, int64_t first, int64_t step) {
  Type& type = results.at(result).type;
  const Quantization& all = *type.quantization;
  const Size& count = type.shape.value().at(axis);
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  for (int64_t index = first; index >= 0 && index < std::ssize(all.scales) && count != std::ssize(scales);
       index += step) {
    scales.push_back(all.scales[index]);
    zero_points.push_back(all.zero_points.empty() ? 0 : all.zero_points[index % all.zero_points.size()]);
  }
  type.quantization = quantization_of(std::move(scales), std::move(zero_points), static_cast<int32_t>(axis));
  channels_moved = true;
}

void same_as_input(ShapeCall& op) { op.set_shape(op.shape()); }

DType index_dtype(DType dtype) { return dtype == DType::INT64 ? dtype : DType::INT32; }

}  // namespace circlet::ops
