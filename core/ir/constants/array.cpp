#include "ir/constants/array.h"

#include "kernels/buffer.h"
#include "kernels/cast.h"
#include "support/limits.h"

namespace circlet {

Array::Array(DType dtype, Dims dims) : dtype_(dtype), dims_(std::move(dims)), count_(element_count(dims_)) {
  allocate(packed_bytes(dtype, count_));
}

Array::Array(DType dtype, Dims dims, uint64_t byte_size)
    : dtype_(dtype), dims_(std::move(dims)), count_(element_count(dims_)) {
  allocate(byte_size);
}

void Array::allocate(uint64_t byte_size) {
  if (byte_size > limits::kArrayBytes) {
    fail("a ", dtype_, dims_, " tensor needs ", byte_count_text(byte_size), " of memory; the limit is ",
         byte_count_text(limits::kArrayBytes));
  }
  byte_size_ = byte_size;
  bytes_ = make_buffer(byte_size_);
}

Array Array::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  Array result(dtype, dims_);
  cast_elements(dtype_, bytes_.get(), dtype, result.bytes_.get(), count_);
  return result;
}

Array Array::reshaped(Dims dims) const {
  if (element_count(dims) != count_) fail("cannot reshape ", dims_, " to ", dims);
  Array result = *this;
  result.dims_ = std::move(dims);
  return result;
}

void Array::expect(DType dtype) const {
  if (!bytes_) fail("a required input is missing");
  if (dtype != dtype_) unsupported("expected ", dtype, " values, not ", dtype_);
}

}  // namespace circlet
