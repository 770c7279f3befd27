// Constant, in each of the ways in which its value can be given.
#include "formats/onnx/lowering.h"

namespace circlet::onnx {
namespace {

Results constant(Lowering& g) {
  Graph& graph = g.graph();
  if (g.has("value")) return g.tensor("value");
  if (g.has("sparse_value")) return g.tensor("sparse_value");
  if (g.has("value_float")) return scalar(graph, g.real("value_float"));
  if (g.has("value_floats")) return graph.add_constant(Array::of(g.reals("value_floats")));
  if (g.has("value_int")) return integers(graph, {g.integer("value_int")}, Dims{}, DType::INT64);
  if (g.has("value_ints")) return integers(graph, g.integers("value_ints"), DType::INT64);
  if (g.has("value_string") || g.has("value_strings")) unsupported("Circlet cannot compute with string values");
  fail("it has no value");
}

const Family kConstants{{"Constant", constant, "Strings, complex numbers and 8-bit floats are refused."}};

}  // namespace
}  // namespace circlet::onnx
