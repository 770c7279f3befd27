// Random numbers. They follow the same distributions as the source's, but are not the same numbers.
#include <bit>

#include "builder/indices.h"
#include "formats/onnx/lowering.h"

namespace circlet::onnx {
namespace {

Value draw(Lowering& g, Op op, const Shape& shape) {
  g.warn(cat("it becomes ", op, ", which ONE does not import, and draws other numbers than the source does"));
  // With two seeds of 0, the runtime picks its own.
  const Operation operation(op, {{"seed", std::bit_cast<uint32_t>(g.real("seed", 0))}, {"seed2", g.has("seed")}});
  return known_to_be(make(operation, {sizes_value(g.graph(), shape)}, {DType::FLOAT32}), shape);
}

Shape shape_to_fill(Lowering& g) {
  if (g.has("dtype")) g.set_source_dtype(0, g.integer("dtype"));
  return g.has_input(0) ? g.input(0).shape() : to_shape(g.integers("shape"));
}

Results normal(Lowering& g) {
  return draw(g, Op::RANDOM_STANDARD_NORMAL, shape_to_fill(g)) * g.real("scale", 1) + g.real("mean", 0);
}

Results uniform(Lowering& g) {
  return draw(g, Op::RANDOM_UNIFORM, shape_to_fill(g)) * (g.real("high", 1) - g.real("low", 0)) + g.real("low", 0);
}

Results bernoulli(Lowering& g) {
  const DType dtype = g.has("dtype") ? g.working_dtype(g.integer("dtype")) : DType::FLOAT32;
  return cast(less(draw(g, Op::RANDOM_UNIFORM, shape_to_fill(g)), g.input(0)), dtype);
}

constexpr std::string_view kLimits = "Runs on LiteRT, with other numbers than the source's. ONE does not import it.";

const Family kRandom{
    {"Bernoulli", bernoulli, kLimits},   {"RandomNormal", normal, kLimits},       {"RandomNormalLike", normal, kLimits},
    {"RandomUniform", uniform, kLimits}, {"RandomUniformLike", uniform, kLimits},
};

}  // namespace
}  // namespace circlet::onnx
