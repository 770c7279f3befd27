#include "builder/refine.h"

#include <algorithm>

#include "builder/access.h"

namespace circlet {
namespace {

bool may_equal(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](const Size& x, const Size& y) { return !never_equal(x, y); });
}

// Keeps the old expression for each size, unless the new one says more.
void merge_sizes(std::optional<Shape>& fresh, const std::optional<Shape>& old) {
  if (!fresh) fresh = old;
  if (!fresh || !old || fresh->size() != old->size()) return;
  for (size_t i = 0; i < old->size(); ++i) {
    Size& size = (*fresh)[i];
    if (!size.is_constant() && ((*old)[i].is_known() || !size.is_known())) size = (*old)[i];
  }
}

void substitute_all(std::optional<Shape>& sizes, const Substitution& lookup) {
  if (!sizes) return;
  for (Size& size : *sizes) size = substitute(size, lookup);
}

}  // namespace

Value known_to_be(Value x, const Shape& shape) {
  if (x.constant() || x.type().shape == shape) return x;
  if (x.has_rank() && !may_equal(x.shape(), shape)) fail("a result of shape ", x.shape(), " must be ", shape);
  BuilderAccess::type(x).shape = shape;
  return x;
}

bool contradicts(const Type& a, const Type& b) {
  return a.dtype != b.dtype || (a.shape && b.shape && !may_equal(*a.shape, *b.shape));
}

void inherit_type(Value fresh, Value old) {
  Type& type = BuilderAccess::type(fresh);
  type.quantization = old.type().quantization;
  if (fresh.tensor().data) return;
  merge_sizes(type.shape, old.type().shape);
  merge_sizes(fresh.tensor().elements, old.tensor().elements);
}

void bind_sizes(Graph& graph, const Substitution& lookup) {
  for (Tensor& tensor : graph.all_tensors()) {
    substitute_all(BuilderAccess::type(Value(&tensor)).shape, lookup);
    substitute_all(tensor.elements, lookup);
  }
}

void declare_quantization(Value input, std::shared_ptr<const Quantization> quantization) {
  if (input.producer() || input.is_read() || input.type().is_quantized()) bug("only a new input can be given a scale");
  BuilderAccess::type(input).quantization = std::move(quantization);
}

}  // namespace circlet
