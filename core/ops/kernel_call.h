// What a kernel is handed: constant operands, and the types of the results that the shape rule found for them.
#pragma once

#include "ops/call.h"

namespace circlet::ops {

// Most operators have one result, and return just that.
template <class T>
struct Several : std::vector<T> {
  Several() = default;
  Several(T only) { this->push_back(std::move(only)); }  // NOLINT(google-explicit-constructor)
  Several(std::initializer_list<T> all) : std::vector<T>(all) {}
};
using Arrays = Several<Array>;
using Constants = Several<Constant>;

class KernelCall : public Call {
 public:
  KernelCall(const Call& call, std::span<const Type> types) : Call(call), results(types), stored(call.inputs) {}

  const Constant& constant(size_t index = 0) const { return input(index).tensor().data.value(); }
  Array array(size_t index = 0) const { return constant(index).load(); }
  Array array(size_t index, DType dtype) const { return array(index).cast(dtype); }
  // Empty if it is omitted.
  Array floats(size_t index) const { return has(index) ? array(index, DType::FLOAT32) : Array(); }
  // The only element of an input.
  double number(size_t index) const;
  Dims dims(size_t index = 0) const { return to_dims(input(index).shape()); }

  Dims result_dims(size_t index = 0) const { return to_dims(results[index].shape.value()); }
  Array allocate(DType dtype = DType::FLOAT32) const { return {dtype, result_dims()}; }

  // Whether a Prepared kernel will get this very operand in every run.
  bool is_fixed(size_t index) const { return ((fixed >> std::min<size_t>(index, 63)) & 1) != 0; }

  uint64_t fixed = ~uint64_t{0};
  std::span<const Type> results;
  std::span<const Value> stored;  // The operands before they were converted to the kernel's domain.
};

// A kernel made ready for operands of certain shapes, with its options and constants taken in. It is handed the
// operands that its Evaluator `takes`, apart from a layer's fixed weights.
using Prepared = std::function<Array(std::span<Array>)>;
// Null where the operands' types have no such kernel.
using Prepare = Prepared (*)(const KernelCall&);

// Where a result can go: over one of the operands, if nothing else needs that and it has the same form.
Array room_for_result(std::span<const Array> operands, DType dtype, const Dims& dims);

// An array seen as [outer, length, inner] around one of its axes.
struct Around {
  Around(const Dims& dims, int64_t axis);

  ptrdiff_t outer, length, inner;
};

// Calls `kernel` with the elements as floats, or as 64-bit integers if they are integers or booleans. Computing in two
// types keeps the program small; the caller narrows the result again, which wraps as narrow arithmetic would.
template <class Kernel>
auto with_numbers(const Array& array, Kernel kernel) {
  if (array.dtype() == DType::FLOAT32) return kernel(array.data<float>());
  const Array wide = array.cast(DType::INT64);
  return kernel(wide.data<int64_t>());
}

inline float wrapping_add(float a, float b) { return a + b; }
inline float wrapping_mul(float a, float b) { return a * b; }
inline int64_t wrapping_add(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }
inline int64_t wrapping_mul(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) * b); }

// Null for an omitted operand.
inline const float* floats_or_null(const Array& array) { return array ? array.data<float>() : nullptr; }

Array zeros(DType dtype, Dims dims);
// The stored scalar that stands for 0.
Array zero_of(const Type& type);
Array filled_like(const Array& scalar, Dims dims);
// Copies `part` into `whole`, from the index `begin` on.
void paste(const Array& part, const Dims& begin, Array& whole);
// An array with bytes of its own.
Array copy_of(const Array& array);
// For each element of a tensor of shape `to`, the index of the one that broadcasting takes from `from`.
Dims broadcast_indices(const Dims& from, const Dims& to);
// Throws unless 0 <= index < size.
int64_t checked_index(int64_t index, int64_t size);

}  // namespace circlet::ops
