#include "ops/kernel_call.h"

#include <numeric>

#include "kernels/strided_copy.h"

namespace circlet::ops {

double KernelCall::number(size_t index) const {
  if (constant(index).count() != 1) fail("input ", index, " must hold one number, and is ", input(index).type());
  return constant(index).to_vector<double>()[0];
}

Around::Around(const Dims& dims, int64_t axis) {
  const auto position = static_cast<size_t>(normalized_axis(axis, std::ssize(dims)));
  outer = element_count(std::span(dims).first(position));
  length = dims[position];
  inner = element_count(std::span(dims).subspan(position + 1));
}

Array room_for_result(std::span<const Array> operands, DType dtype, const Dims& dims) {
  for (const Array& operand : operands) {
    if (operand.is_sole_owner() && operand.dtype() == dtype && operand.dims() == dims) return operand;
  }
  return {dtype, dims};
}

Array zeros(DType dtype, Dims dims) {
  Array array(dtype, std::move(dims));
  std::ranges::fill(array.bytes(), std::byte{0});
  return array;
}

Array zero_of(const Type& type) {
  if (!type.is_quantized() || type.quantization->zero_points.empty()) return zeros(type.dtype, {});
  return Array::of<int64_t>({type.quantization->zero_points[0]}, {}).cast(type.dtype);
}

Array filled_like(const Array& scalar, Dims dims) {
  if (scalar.count() == 1 && std::ranges::all_of(scalar.bytes(), [](std::byte byte) { return byte == std::byte{0}; })) {
    return zeros(scalar.dtype(), std::move(dims));
  }
  Array array(scalar.dtype(), std::move(dims));
  if (array.count() == 0) return array;
  strided_copy(scalar.reshaped({}).bytes().data(), {0}, array.bytes().data(), {array.count()},
               byte_width(array.dtype()));
  return array;
}

void paste(const Array& part, const Dims& begin, Array& whole) {
  if (part.dtype() != whole.dtype()) unsupported("cannot join ", part.dtype(), " and ", whole.dtype(), " values");
  if (part.count() == 0) return;
  const Dims strides = strides_of(whole.dims());
  const size_t width = byte_width(whole.dtype());
  const int64_t offset = std::inner_product(begin.begin(), begin.end(), strides.begin(), int64_t{0});
  strided_copy(part.bytes().data(), strides_of(part.dims()), &whole.bytes()[offset * width], strides, part.dims(),
               width);
}

Array copy_of(const Array& array) {
  Array copy(array.dtype(), array.dims(), array.bytes().size());
  std::ranges::copy(array.bytes(), copy.bytes().begin());
  return copy;
}

Dims broadcast_indices(const Dims& from, const Dims& to) {
  if (from == to) return identity_permutation(element_count(from));
  return Constant(Array::of(identity_permutation(element_count(from)), from)).broadcast(to).to_vector<int64_t>();
}

int64_t checked_index(int64_t index, int64_t size) {
  if (index < 0 || index >= size) fail("the index ", index, " is outside an axis of size ", size);
  return index;
}

}  // namespace circlet::ops
