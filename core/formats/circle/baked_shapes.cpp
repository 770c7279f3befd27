#include "formats/circle/baked_shapes.h"

#include <algorithm>

#include "builder/movement.h"
#include "builder/sizes.h"

namespace circlet::circle {
namespace {

Shape declared_target(const DeclaredTensor& result) {
  Shape target;
  for (const DeclaredSize& size : result.shape.value_or(std::vector<DeclaredSize>())) target.emplace_back(size.size);
  return target;
}

}  // namespace

void settle_reshape(Import& import, Operation& operation, std::vector<Value>& inputs, const DeclaredTensor& result) {
  inputs.resize(2);
  const Value x = inputs[0];
  Graph& graph = x.graph();
  const Dims option = operation.options.get<Dims>("new_shape");
  // LiteRT too passes over a second input that is no vector.
  const bool has_input = inputs[1] && (!inputs[1].has_rank() || inputs[1].rank() == 1);
  if (has_input && (!inputs[1].elements() || !x.has_rank())) return;
  Shape given;
  if (has_input)
    given = *inputs[1].elements();
  else if (!option.empty())
    given = to_shape(option);
  else
    given = declared_target(result);

  // A 0 copies the input's size, as in ONNX, unless the input is empty and it may be meant as it is.
  const bool zeros_copy = x.has_rank() && !std::ranges::contains(x.shape(), Size(0));
  Shape target = import.retarget(x, zeros_copy ? with_copied_sizes(x.shape(), given) : given,
                                 has_input ? inputs[1].name() : "new_shape");
  if (has_input && target == given) return;

  target = with_open_size_solved(target);
  inputs[1] = sizes_value(graph, target);
  if (!option.empty()) operation.options.set({"new_shape", is_fixed(target) ? to_dims(target) : Dims()});
}

void settle_transpose_conv(Import& import, const Operation& operation, std::vector<Value>& inputs) {
  if (inputs.size() < 3 || !inputs[0].constant() || !inputs[0].elements()) return;
  const Value x = inputs[2];
  const Shape& given = *inputs[0].elements();
  const std::optional<Shape> before = import.shape_before_resizing(x);
  if (!before || before->size() != 4 || given.size() != 4) return;
  // Under either padding, each added row of the input adds one stride to the output.
  const auto grown = [&](size_t axis, std::string_view stride) {
    return given[axis] + (x.shape()[axis] - (*before)[axis]) * operation.options.get(stride);
  };
  const Shape fitted{x.size(0), grown(1, "stride_h"), grown(2, "stride_w"), given[3]};
  if (fitted == given) return;
  import.report(Severity::Note, cat("its output shape '", inputs[0].name(), "' was ", given, " and is now ", fitted,
                                    ", to fit the input ", x.shape()));
  inputs[0] = sizes_value(x.graph(), fitted);
}

}  // namespace circlet::circle
