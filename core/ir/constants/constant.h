// Lazy constants: an element type, sizes, and a recipe for the bytes.
//
// Folding a batch norm into a filter is `filter.scaled(0, factors)`, which reads nothing. The writer later pulls the
// result through read() a piece at a time, so memory stays within a fixed budget however large the tensor is.
#pragma once

#include <functional>
#include <optional>

#include "ir/constants/array.h"
#include "support/source.h"

namespace circlet {

class Recipe;

class Constant {
 public:
  Constant(Array array);  // NOLINT(google-explicit-constructor): an array is a constant.
  // Throws if the range's length does not match the shape.
  Constant(DType dtype, Dims dims, SourceRange range);
  // Computed whole, from whole inputs, when it is first read. For results within limits::kFoldedBytes.
  static Constant deferred(DType dtype, Dims dims, std::vector<Constant> inputs,
                           std::function<Array(std::span<const Array>)> compute);
  // The same from inputs of any size, which `compute` reads piece by piece.
  static Constant summary(DType dtype, Dims dims, std::vector<Constant> inputs,
                          std::function<Array(std::span<const Constant>)> compute);
  // Streams. The result and each input are cut into `rows` rows of whole bytes. `compute` is given some of the inputs'
  // rows, as matrices, and returns the same rows of the result.
  static Constant by_rows(DType dtype, Dims dims, int64_t rows, std::vector<Constant> inputs,
                          std::function<Array(std::span<const Array>)> compute);

  DType dtype() const { return dtype_; }
  const Dims& dims() const { return dims_; }
  int64_t count() const { return element_count(dims_); }
  uint64_t byte_size() const;

  // These stream. All but reshaped() and cast() need elements of whole bytes.
  Constant reshaped(Dims dims) const;
  Constant transposed(const Permutation& permutation) const;
  // `dims` elements from `begin` on, in steps that may be negative.
  Constant sliced(const Dims& begin, Dims dims, const Dims& steps) const;
  Constant broadcast(Dims dims) const;
  Constant cast(DType dtype) const;
  // The same bytes as another type of the same width.
  Constant reinterpreted(DType dtype) const;
  // (x + shifts[i]) * factors[i] in float32, with i the index along `axis`. One element serves every index.
  Constant scaled(int64_t axis, const Constant& factors, const std::optional<Constant>& shifts = {}) const;

  // The range must start and end on whole elements, and `out` be aligned for them.
  void read(uint64_t offset, std::span<std::byte> out) const;
  Array load() const;
  template <class T>
  std::vector<T> to_vector() const {
    return load().to_vector<T>();
  }

  // Where the bytes lie, if they are in a source unchanged.
  const SourceRange* range() const;
  // Whether it is a transpose, a slice or a broadcast of another constant.
  bool is_view() const;
  // If it is a cast of another constant, or a view of one: the same elements before that cast.
  std::optional<Constant> before_cast() const;
  // The element type at the start of its recipe, following the first input of each step.
  DType stored_dtype() const;
  // The ranges that it draws on, through every step of its recipe, so that a host can read them ahead.
  std::vector<SourceRange> stored_ranges() const;
  // False if it draws on a data file that is missing or too short.
  bool is_available() const;
  // Whether even a short part of it draws on all of a stored tensor, as the rows of a transposed matrix do.
  bool is_scattered() const;
  // The bytes that reading it all takes from sources.
  uint64_t read_cost() const;
  // Whether both are the same recipe on the same data. Reads nothing.
  bool same_recipe(const Constant& other) const;
  // Compares type, sizes and bytes, and stops reading at the first difference.
  bool same_content(const Constant& other) const;
  // Equal for constants that share their bytes through copying or reshaped().
  const void* identity() const { return recipe_.get(); }

 private:
  friend class Recipe;
  Constant(DType dtype, Dims dims, std::shared_ptr<const Recipe> recipe);
  Constant viewed(int64_t offset, Dims dims, Dims strides) const;

  DType dtype_;
  Dims dims_;
  std::shared_ptr<const Recipe> recipe_;
};

}  // namespace circlet
