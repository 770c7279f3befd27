// A tensor's elements in memory, row-major. Copies share the bytes.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "kernels/dims.h"
#include "schema/dtype.h"

namespace circlet {

class Array {
 public:
  Array() = default;
  // The elements are not initialized.
  Array(DType dtype, Dims dims);
  // For strings and block formats, whose length does not follow from the shape.
  Array(DType dtype, Dims dims, uint64_t byte_size);

  template <class T>
  static Array of(const std::vector<T>& values, Dims dims) {
    Array array(dtype_of<T>(), std::move(dims));
    if (std::ssize(values) != array.count()) bug(values.size(), " values do not fill the shape ", array.dims());
    std::copy(values.begin(), values.end(), array.data<T>());
    return array;
  }
  template <class T>
  static Array of(const std::vector<T>& values) {
    return of(values, {std::ssize(values)});
  }

  // False for an omitted operand.
  explicit operator bool() const { return bytes_ != nullptr; }
  // Whether no copy shares its bytes.
  bool is_sole_owner() const { return bytes_.use_count() == 1; }
  DType dtype() const { return dtype_; }
  const Dims& dims() const { return dims_; }
  int64_t rank() const { return std::ssize(dims_); }
  int64_t count() const { return count_; }

  std::span<std::byte> bytes() { return {bytes_.get(), byte_size_}; }
  std::span<const std::byte> bytes() const { return {bytes_.get(), byte_size_}; }

  template <class T>
  T* data() {
    expect(dtype_of<T>());
    return reinterpret_cast<T*>(bytes_.get());
  }
  template <class T>
  const T* data() const {
    expect(dtype_of<T>());
    return reinterpret_cast<const T*>(bytes_.get());
  }

  // The elements converted to T.
  template <class T>
  std::vector<T> to_vector() const {
    const Array converted = cast(dtype_of<T>());
    return {converted.data<T>(), converted.data<T>() + count_};
  }

  Array cast(DType dtype) const;
  // Shares the bytes.
  Array reshaped(Dims dims) const;

 private:
  void allocate(uint64_t byte_size);
  void expect(DType dtype) const;

  DType dtype_ = DType::FLOAT32;
  Dims dims_;
  int64_t count_ = 0;
  size_t byte_size_ = 0;
  std::shared_ptr<std::byte[]> bytes_;
};

}  // namespace circlet
