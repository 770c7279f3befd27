// The model's interface: inputs and outputs keep their types, and the graph between them computes in working types.
#include "formats/onnx/reader.h"

#include <algorithm>

#include "builder/math.h"
#include "formats/onnx/bodies.h"
#include "formats/onnx/integer_ops.h"
#include "formats/onnx/scope.h"

namespace circlet::onnx {
namespace {

// Absent if no input or output of a Circle model can have the type.
std::optional<DType> interface_dtype(int64_t onnx_type) {
  const std::optional<DType> stored = stored_dtype(onnx_type);
  if (stored == DType::BFLOAT16) return DType::FLOAT32;
  return stored && bit_width(*stored) >= 8 ? stored : std::nullopt;
}

std::string kind_of(const ValueInfoProto& info, const Binding& bound = {}) {
  const bool is_sequence = bound.sequence || bound.stacked;
  if (!info.container.empty() || is_sequence) return cat("of ", is_sequence ? "sequence" : info.container, " type");
  return cat("a tensor of ", type_name(info.data_type != 0 ? info.data_type : source_type_of(bound)));
}

Bindings add_inputs(const GraphProto& proto, Import& import) {
  std::vector<DeclaredTensor> declared;
  for (const ValueInfoProto& input : proto.inputs) {
    // VARIANT marks what Circle has no type for.
    DeclaredTensor tensor{.name = input.name, .dtype = DType::VARIANT};
    if (input.container.empty()) {
      tensor.dtype = interface_dtype(input.data_type).value_or(DType::VARIANT);
      tensor.shape = input.shape;
    }
    declared.push_back(std::move(tensor));
  }
  Bindings bindings;
  for (Value value : import.add_inputs(declared)) {
    const ValueInfoProto& input = proto.inputs[bindings.size()];
    if (value.dtype() == DType::VARIANT) {
      value = unrepresentable(import, value.graph(), "input", input.name, kind_of(input), value.type().shape);
    } else {
      const bool resized = value.tensor().resized;
      value = cast(value, widened(value.dtype()));
      value.tensor().resized = resized;
    }
    bindings.push_back({.value = value, .source_type = input.container.empty() ? input.data_type : 0});
  }
  return bindings;
}

Value output_value(Import& import, const ValueInfoProto& output, const Binding& result) {
  const std::optional<DType> dtype = interface_dtype(output.data_type != 0 ? output.data_type : source_type_of(result));
  if (result.value && result.value.dtype() == DType::VARIANT) return result.value;
  if (!result.value || !dtype || !output.container.empty()) {
    return unrepresentable(import, import.model().main(), "output", output.name, kind_of(output, result),
                           result.value ? result.value.type().shape : std::nullopt);
  }
  return is_float(*dtype) && is_float(result.value.dtype()) ? cast(result.value, *dtype) : result.value;
}

// An integer output that an 8-bit operator computes goes out with its scale. One that is quantized straight from floats
// stays plain, since the plain form rounds ties as ONNX does.
Value with_its_scale(const Scope& scope, Value plain) {
  const Value quantized = scope.quantized_form(plain);
  const Node* quantize = quantized.producer_if(Op::QUANTIZE);
  return !quantized || (quantize && is_float(quantize->input(0).dtype())) ? plain : quantized;
}

void note_widened_types(Model& model) {
  for (const int64_t type : {data_type::kFloat16, data_type::kBfloat16, data_type::kDouble}) {
    const std::string name = type_name(type);
    if (std::ranges::find(model.source_tensors, name, &SourceTensor::dtype) == model.source_tensors.end()) continue;
    const bool is_kept = interface_dtype(type) != DType::FLOAT32;
    model.report(Severity::Note, std::nullopt,
                 cat(name, " values are computed in float32; inputs and outputs ",
                     is_kept ? "keep their type" : "of that type become float32, since Circle lacks it"));
  }
}

}  // namespace

void lower(const ModelProto& proto, Import& import) {
  Model& model = import.model();
  Graph& graph = model.main();
  model.format = Format::Onnx;
  model.data_files = proto.data_files;
  graph.name = proto.graph.name;

  Scope scope(proto, import);
  const Bindings results = scope.run(add_inputs(proto.graph, import));
  for (size_t i = 0; i < results.size(); ++i) {
    const ValueInfoProto& output = proto.graph.outputs[i];
    graph.add_output(output.name, with_its_scale(scope, output_value(import, output, results[i])));
  }
  model.source_bodies = bodies_in(proto.graph, scope.body_bindings());
  note_widened_types(model);
  for (Graph* each : model.live_graphs()) {
    rearrange_stored_weights(*each);
    each->erase_dead_nodes();
  }
  import.finish();
}

}  // namespace circlet::onnx
