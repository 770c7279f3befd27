#include "builder/sizes.h"

#include <algorithm>

#include "builder/math.h"
#include "builder/movement.h"

namespace circlet {
namespace {

bool is_live(Value value) { return value && !(value.producer() && value.producer()->is_erased()); }

Value measure(const TensorAxis& source) {
  const auto [tensor, axis] = source;
  Graph& graph = tensor.graph();
  Value& shape = graph.computed_shapes[tensor];
  if (!is_live(shape)) shape = make({Op::SHAPE, {{"out_type", DType::INT32}}}, {tensor});
  return tensor.rank() == 1 ? shape : make(Op::SLICE, {shape, integers(graph, {axis}), integers(graph, {1})});
}

Value compute(Graph& graph, const Size& size);

Value compute_atom(Graph& graph, const Size& size, const Atom& atom) {
  if (!atom.is_leaf()) {
    const Op op = atom.kind == Atom::Kind::Quotient ? Op::FLOOR_DIV
                  : atom.kind == Atom::Kind::Min    ? Op::MINIMUM
                                                    : Op::MAXIMUM;
    const Value left = compute(graph, atom.left);
    return binary(op, left, compute(graph, atom.right));
  }
  // No tensor has this size, but one may have a * size + b.
  for (const auto& [other, source] : graph.size_sources) {
    if (other.terms().size() != 1 || !is_live(source.tensor)) continue;
    const int64_t factor = other.terms()[0].coefficient;
    if (other == size * factor + other.offset()) return floor_div(measure(source) - other.offset(), factor);
  }
  unsupported("it needs the size ", size, " at run time, and no tensor in reach has it");
}

Value compute_sum(Graph& graph, const Size& size) {
  const Size without_offset = size - size.offset();
  if (size.offset() != 0) return compute(graph, without_offset) + size.offset();
  Term last = size.terms().back();
  const Size last_size = Size::sum_of({last}, 0);
  if (last_size != size) {
    const Value rest = compute(graph, size - last_size);
    return last.coefficient < 0 ? rest - compute(graph, -last_size) : rest + compute(graph, last_size);
  }
  if (last.coefficient != 1) return compute(graph, Size::sum_of({{1, last.factors}}, 0)) * last.coefficient;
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
  const Value value = measures      ? measure(source->second)
                      : size.atom() ? compute_atom(graph, size, *size.atom())
                                    : compute_sum(graph, size);
  if (!value.constant()) value.tensor().elements = Shape{size};
  return graph.computed_sizes[size] = value;
}

}  // namespace

Value sizes_value(Graph& graph, const Shape& sizes) {
  std::vector<Value> parts;
  for (auto first = sizes.begin(); first != sizes.end();) {
    const auto open = std::find_if_not(first, sizes.end(), [](const Size& size) { return size.is_constant(); });
    parts.push_back(open == first ? compute(graph, *first) : integers(graph, to_dims({first, open})));
    first = open == first ? first + 1 : open;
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
