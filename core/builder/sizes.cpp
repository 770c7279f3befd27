// Turns size expressions back into operators. With an input x of [1, 3, height, 8], `(height + 1) // 2` becomes
//
//   FLOOR_DIV(ADD(SLICE(SHAPE(x), [2], [1]), 1), [2])
//
// The graph remembers each size that has been computed, so a subexpression is built once.
#include "builder/sizes.h"

#include <algorithm>

#include "builder/math.h"
#include "builder/movement.h"

namespace circlet {
namespace {

bool is_live(Value value) { return value && !(value.producer() && value.producer()->is_erased()); }

// Reads the size off a tensor at run time.
Value measure(const TensorAxis& source) {
  const auto [tensor, axis] = source;
  Graph& graph = tensor.graph();
  Value& shape = graph.computed_shapes[tensor];
  if (!is_live(shape)) shape = make({Op::SHAPE, {{"out_type", DType::INT32}}}, {tensor});
  return tensor.rank() == 1 ? shape : make(Op::SLICE, {shape, integers(graph, {axis}), integers(graph, {1})});
}

Value compute(Graph& graph, const Size& size);

Op operator_for(Atom::Kind kind) {
  if (kind == Atom::Kind::Quotient) return Op::FLOOR_DIV;
  return kind == Atom::Kind::Min ? Op::MINIMUM : Op::MAXIMUM;
}

Value compute_atom(Graph& graph, const Size& size, const Atom& atom) {
  if (!atom.is_leaf()) {
    const Value left = compute(graph, atom.left);
    return binary(operator_for(atom.kind), left, compute(graph, atom.right));
  }
  // No tensor has this size, but one may have a * size + b.
  for (const auto& [other, source] : graph.size_sources) {
    if (other.terms().size() != 1 || !is_live(source.tensor)) continue;
    const int64_t factor = other.terms()[0].coefficient;
    if (other == size * factor + other.offset()) return floor_div(measure(source) - other.offset(), factor);
  }
  unsupported("it needs the size ", size, " at run time, and no tensor in reach has it");
}

// Takes one piece off, and computes the rest by recursion: the offset, else a term, else a coefficient, else a factor.
Value compute_polynomial(Graph& graph, const Size& size) {
  const Size without_offset = size - size.offset();
  if (size.offset() != 0) return compute(graph, without_offset) + size.offset();
  Term last = size.terms().back();
  const Size last_size = Size::sum_of({last}, 0);
  if (last_size != size) {
    const Value rest = compute(graph, size - last_size);
    return last.coefficient < 0 ? rest - compute(graph, -last_size) : rest + compute(graph, last_size);
  }
  if (last.coefficient != 1)
    return compute(graph, Size::sum_of({{.coefficient = 1, .factors = last.factors}}, 0)) * last.coefficient;
  const Value factor = compute(graph, Size(last.factors.back()));
  last.factors.pop_back();
  return compute(graph, Size::sum_of({last}, 0)) * factor;
}

// An int32 vector of one element.
Value compute(Graph& graph, const Size& size) {
  if (size.is_constant()) return integers(graph, {size.value()});
  if (const auto made = graph.computed_sizes.find(size); made != graph.computed_sizes.end() && is_live(made->second)) {
    return made->second;
  }
  const auto source = graph.size_sources.find(size);
  const bool has_source = source != graph.size_sources.end() && is_live(source->second.tensor);
  // Measuring an inner tensor would tie it to its layout, so that is the last resort.
  const bool measures = has_source && (!source->second.tensor.producer() || !follows_from_inputs(graph, {size}));
  Value value;
  if (measures)
    value = measure(source->second);
  else if (size.atom())
    value = compute_atom(graph, size, *size.atom());
  else
    value = compute_polynomial(graph, size);
  if (!value.constant()) value.tensor().elements = Shape{size};
  graph.computed_sizes[size] = value;
  return value;
}

}  // namespace

Value sizes_value(Graph& graph, const Shape& sizes) {
  std::vector<Value> parts;
  for (auto first = sizes.begin(); first != sizes.end();) {
    const auto open = std::find_if_not(first, sizes.end(), [](const Size& size) { return size.is_constant(); });
    if (open == first) {
      parts.push_back(compute(graph, *first));
      ++first;
    } else {  // Neighbouring fixed sizes share one constant.
      parts.push_back(integers(graph, to_dims({first, open})));
      first = open;
    }
  }
  return parts.empty() ? integers(graph, {}) : concat(parts, 0);
}

Value sizes_value(Graph& graph, const Shape& sizes, const Dims& dims) {
  return is_fixed(sizes) ? integers(graph, to_dims(sizes), dims) : reshape(sizes_value(graph, sizes), to_shape(dims));
}

bool follows_from_inputs(const Graph& graph, const Shape& sizes) {
  const auto is_input_size = [&](const Size& size) {
    const auto source = graph.size_sources.find(size);
    return source != graph.size_sources.end() && !source->second.tensor.producer();
  };
  return std::ranges::all_of(
      sizes, [&](const Size& size) { return is_input_size(size) || std::ranges::all_of(leaves(size), is_input_size); });
}

}  // namespace circlet
