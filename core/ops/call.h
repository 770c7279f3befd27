// An operation with its operands: what shape rules and kernels have in common.
#pragma once

#include "ops/ops.h"

namespace circlet::ops {

class Call {
 public:
  Call(const Operation& called, std::span<const Value> operands) : operation(called), inputs(operands) {}

  bool has(size_t index) const { return index < inputs.size() && inputs[index]; }
  // Whether the operands are the arrays of a run, and not the tensors of a graph.
  bool is_running() const {
    return std::ranges::any_of(inputs, [](Value x) { return x && !x.tensor().graph; });
  }
  // Throws if it is omitted.
  Value input(size_t index = 0) const;
  template <class T = int64_t>
  T option(std::string_view field) const {
    return operation.options.get<T>(field);
  }
  // An option that must be at least 1, such as a stride.
  int64_t positive_option(std::string_view field) const;
  Activation activation() const;

  // These throw UnknownRank where the values are known only at run time, as then so is the result's shape.
  Dims integers(size_t index) const;
  int64_t integer(size_t index) const;
  // For each of `rank` axes, whether the input names it.
  std::vector<bool> named_axes(size_t index, int64_t rank) const;

  const Operation& operation;
  std::span<const Value> inputs;
};

// Tensors outside any graph, so that rules and kernels can be called on plain arrays.
class Operands {
 public:
  explicit Operands(std::span<const Value> values) : tensors_(values.size()), values_(values.begin(), values.end()) {}
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;

  void set(size_t index, Constant data, std::shared_ptr<const Quantization> quantization = nullptr);
  std::span<const Value> values() const { return values_; }

 private:
  std::vector<std::optional<Tensor>> tensors_;
  std::vector<Value> values_;
};

}  // namespace circlet::ops
