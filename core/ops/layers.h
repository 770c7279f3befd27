// What the kernels of convolutions and matrix products share: choosing their arithmetic, and packing their weights.
#pragma once

#include "kernels/convolution.h"
#include "ops/fixed_point.h"

namespace circlet::ops {

// All that a layer on 8 bits needs beside its weights.
struct IntegerLayer {
  ByteLayer bytes;
  std::vector<int32_t> biases;
  std::vector<FixedFactor> factors;
};

// Absent unless the data, the weights and the result have 8 bits, and each sum is scaled down.
std::optional<IntegerLayer> integer_layer(const KernelCall& op, const LayerKernel& layer);
// Whether the data and the result are float32. The weights may be of any type.
bool computes_on_floats(const KernelCall& op, const LayerInputs& inputs);

// Input `index` in real numbers, and as the integers that it stores less their zero points. Both stream.
Constant real_weights(const KernelCall& op, size_t index);
Constant integer_weights(const KernelCall& op, size_t index);

// Packs `filters`, which is one of those two with a filter along its first axis, a part at a time.
void pack_filters(Convolution& convolution, const Constant& filters, const Array& biases);
void pack_filters(Convolution& convolution, const Constant& filters, const IntegerLayer& layer);

// The kernel of a layer that is one Convolution of input 0. `arrange` makes filters of its weights.
Prepared prepared_convolution(const KernelCall& op, const std::optional<IntegerLayer>& integers, const Sliding& sliding,
                              int64_t groups, const std::function<Constant(Constant)>& arrange,
                              const DynamicRounding& rounding);

// Makes a layer's kernel: on integers if those are given, and otherwise on floats.
using MakeLayer = Prepared (*)(const KernelCall&, const std::optional<IntegerLayer>&);

// As an Evaluator's `compute`, which has had the operands converted, and as its `prepare`.
template <MakeLayer make>
Arrays on_floats(const KernelCall& op) {
  return run_once(make(op, std::nullopt), op, at(0));
}
template <MakeLayer make, const LayerKernel& kernel>
Prepared in_own_arithmetic(const KernelCall& op) {
  if (computes_on_floats(op, kernel.inputs)) return make(op, std::nullopt);
  const std::optional<IntegerLayer> integers = integer_layer(op, kernel);
  return integers ? make(op, integers) : nullptr;
}

}  // namespace circlet::ops
