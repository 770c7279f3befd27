// Rotary position embedding: pairs of features are turned by angles whose sines and cosines are given.
#include "ops/entry.h"

namespace circlet::ops {
namespace {

void rope_shape(ShapeCall& op) {
  const Shape& shape = op.shape_from_rank(0, 1);
  op.set_shape(shape);
  op.conditions.equal(floor_mod(shape.back(), 2), 0, "the features left over after whole pairs");
  for (const size_t table : {1, 2}) op.conditions.broadcast(shape, op.shape(table));
}

// GPT_NEOX pairs the two halves, and GPT_J neighbours.
Arrays rotated(const KernelCall& op) {
  const Array input = op.array();
  const auto table = [&](size_t index) {
    return op.constant(index).cast(DType::FLOAT32).broadcast(input.dims()).load();
  };
  const Array sines = table(1);
  const Array cosines = table(2);
  const int64_t apart = op.option<RoPEMode>("mode") == RoPEMode::GPT_J ? 1 : input.dims().back() / 2;
  Array result = op.allocate();
  const float* x = input.data<float>();
  const float* sin = sines.data<float>();
  const float* cos = cosines.data<float>();
  float* y = result.data<float>();
  for (int64_t block = 0; block < input.count(); block += 2 * apart) {
    for (int64_t i = block, j = block + apart; i < block + apart; ++i, ++j) {
      y[i] = x[i] * cos[i] - x[j] * sin[i];
      y[j] = x[j] * cos[j] + x[i] * sin[j];
    }
  }
  return result;
}

const Family kRopeFamily{
    {.op = Op::ROPE, .shape = rope_shape, .evaluator = reals(rotated)},
};

}  // namespace
}  // namespace circlet::ops
