#include "formats/onnx/scope.h"

#include <algorithm>

#include "formats/onnx/baked_sizes.h"
#include "formats/onnx/integer_ops.h"
#include "formats/onnx/lowering.h"
#include "support/limits.h"

namespace circlet::onnx {
namespace {

int deeper(int depth) {
  if (depth >= limits::kNesting)
    throw LimitExceeded(cat("graphs and function calls are nested more than ", limits::kNesting, " deep"));
  return depth + 1;
}

std::vector<Value> values_in(const Bindings& bindings) {
  std::vector<Value> values;
  values.reserve(bindings.size());
  for (const Binding& binding : bindings) values.push_back(binding.value);
  return values;
}

// Unless its lowering says otherwise, a result has the source type of the first input of the same working type.
int64_t inherited_type(const Binding& result, const Bindings& inputs) {
  const auto working_type = [](const Binding& binding) -> std::optional<DType> {
    if (binding.value) return binding.value.dtype();
    if (binding.stacked) return binding.stacked.dtype();
    return binding.sequence && !binding.sequence->empty() ? std::optional(binding.sequence->front().dtype())
                                                          : std::nullopt;
  };
  const auto alike = std::ranges::find(inputs, working_type(result), working_type);
  return alike == inputs.end() ? 0 : alike->source_type;
}

void refuse_unrepresentable(const NodeProto& node, const Bindings& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value value = inputs[i].value;
    if (!value || value.dtype() != DType::VARIANT) continue;
    const bool is_tensor = inputs[i].source_type != 0 && !stored_dtype(inputs[i].source_type);
    if (is_tensor)
      unsupported("it reads ", type_name(inputs[i].source_type), " values, which Circlet cannot compute with");
    unsupported("it reads '", node.inputs[i], "', which is not known to be a tensor");
  }
}

}  // namespace

SourceNode describe(const NodeProto& node, bool in_main_graph) {
  SourceNode source{.name = node.label(),
                    .op = node.qualified_op(),
                    .inputs = node.inputs,
                    .outputs = node.outputs,
                    .in_main_graph = in_main_graph};
  for (const AttributeProto& attribute : node.attributes) {
    source.attributes.emplace_back(attribute.name, attribute_text(attribute));
    if (!attribute.graph) continue;
    for (const std::string& name : attribute.graph->captures) {
      if (!std::ranges::contains(source.inputs, name)) source.inputs.push_back(name);
    }
  }
  return source;
}

int64_t source_type_of(const Binding& binding) {
  return binding.source_type != 0 || !binding.value ? binding.source_type : onnx_type_of(binding.value.dtype());
}

Value unrepresentable(Import& import, Graph& graph, std::string role, const std::string& name, const std::string& kind,
                      std::optional<Shape> shape) {
  const auto refuse = [&]() -> std::vector<Value> { unsupported("it is ", kind, ", which Circlet cannot convert"); };
  const SourceNode source{.name = name, .op = std::move(role), .in_main_graph = false};
  return import.add_source_node(graph, source, {}, {{DType::VARIANT, std::move(shape)}}, refuse)[0];
}

Scope::Scope(const ModelProto& model, Import& import)
    : model_(&model),
      import_(&import),
      proto_(&model.graph),
      graph_(&import.model().main()),
      quantized_forms_(std::make_shared<std::map<Value, Value>>()),
      body_bindings_(std::make_shared<BodyBindings>()) {}

Scope::Scope(Scope& outer, const GraphProto& body) : Scope(outer, body, outer.graph(), /*capture=*/nullptr) {}

Scope::Scope(Scope& outer, const GraphProto& body, Graph& graph, Capture capture)
    : model_(outer.model_),
      import_(outer.import_),
      proto_(&body),
      graph_(&graph),
      depth_(deeper(outer.depth_)),
      outer_(&outer),
      capture_(std::move(capture)),
      function_(outer.function_),
      call_(outer.call_),
      quantized_forms_(outer.quantized_forms_),
      body_bindings_(outer.body_bindings_) {}

Scope::Scope(Scope& caller, const FunctionProto& function, const NodeProto& call) : Scope(caller, function.body) {
  outer_ = nullptr;
  function_ = &function;
  call_ = &call;
}

int64_t Scope::opset(std::string_view domain) const {
  for (const Opsets* opsets : {function_ ? &function_->opsets : &model_->opsets, &model_->opsets}) {
    if (const auto found = opsets->find(domain); found != opsets->end()) return found->second;
  }
  return domain.empty() ? kNewestOpset : 1;
}

Binding Scope::constant(const TensorProto& tensor) const {
  if (tensor.data) return {graph_->add_constant(tensor.data->cast(widened(tensor.data->dtype()))), tensor.data_type};
  const std::string kind = cat("a tensor of ", type_name(tensor.data_type));
  return {unrepresentable(*import_, *graph_, "initializer", tensor.name, kind, to_shape(tensor.dims)),
          tensor.data_type};
}

Value Scope::quantized_form(Value plain) const {
  return replay_moves(plain, [&](Value x) {
    const auto found = quantized_forms_->find(x);
    return found == quantized_forms_->end() ? Value() : found->second;
  });
}

std::optional<Shape> Scope::inner_shape(const std::string& name) const {
  const std::optional<DeclaredTensor> declared = is_main() ? declaration(name) : std::nullopt;
  if (!declared || !declared->shape || std::ranges::contains(proto_->outputs, name, &ValueInfoProto::name)) return {};
  return unknown_shape(std::ssize(*declared->shape));
}

bool Scope::is_input_of_one_node(Value value) {
  if (!is_main()) return false;
  if (input_readers_.empty()) {
    for (const ValueInfoProto& input : proto_->inputs) input_readers_[input.name] = 0;
    const auto count = [&](const std::string& name) {
      if (const auto found = input_readers_.find(name); found != input_readers_.end()) ++found->second;
    };
    std::ranges::for_each(proto_->outputs, count, &ValueInfoProto::name);
    for (const NodeProto& node : proto_->nodes) {
      std::ranges::for_each(node.inputs, count);
      for (const AttributeProto& attribute : node.attributes) {
        if (attribute.graph) std::ranges::for_each(attribute.graph->captures, count);
      }
    }
  }
  const auto found = input_readers_.find(value.name());
  return found != input_readers_.end() && found->second == 1;
}

Bindings Scope::run(const Bindings& inputs) {
  if (inputs.size() != proto_->inputs.size()) {
    fail("its graph takes ", proto_->inputs.size(), " inputs, but is given ", inputs.size());
  }
  names_.reserve(proto_->nodes.size() + proto_->initializers.size());
  for (size_t i = 0; i < inputs.size(); ++i) bind(proto_->inputs[i].name, inputs[i]);
  for (const TensorProto& initializer : proto_->initializers)
    bind(initializer.name, constant(initializer), /*is_parameter=*/true);
  for (const NodeProto& node : proto_->nodes) lower_node(node);
  Bindings outputs;
  for (const ValueInfoProto& output : proto_->outputs) outputs.push_back(find(output.name));
  if (outer_) (*body_bindings_)[proto_] = names_;
  return outputs;
}

Binding Scope::find(const std::string& name) {
  if (name.empty()) return {};
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  if (!outer_) fail("nothing defines '", name, "'");
  Binding binding = outer_->find(name);
  if (!capture_) return binding;
  if (binding.value) binding.value = capture_(binding.value);
  if (binding.stacked) binding.stacked = capture_(binding.stacked);
  if (binding.sequence) {
    std::vector<Value> items = *binding.sequence;
    std::ranges::transform(items, items.begin(), capture_);
    binding.sequence = std::make_shared<const std::vector<Value>>(std::move(items));
  }
  names_[name] = binding;
  return binding;
}

void Scope::bind(const std::string& name, Binding binding, bool is_parameter) {
  if (binding.value && binding.value.name().empty()) binding.value.tensor().origin.name = name;
  // The quantized form holds the same integers, and is usually the one that is computed.
  if (const auto form = quantized_forms_->find(binding.value); form != quantized_forms_->end()) {
    if (form->second.name().empty() && form->second.dtype() == binding.value.dtype())
      form->second.tensor().origin.name = name;
  }
  if (is_main()) {
    const bool is_tensor = binding.value && (binding.value.dtype() != DType::VARIANT || binding.source_type != 0);
    SourceTensor tensor{.name = name, .dtype = binding ? "sequence" : "optional", .is_parameter = is_parameter};
    if (is_tensor) {
      tensor.dtype = type_name(source_type_of(binding));
      tensor.value = binding.value;
      tensor.has_guessed_type = import_->is_guessed(binding.value) && !declaration(name);
    }
    import_->model().source_tensors.push_back(std::move(tensor));
  }
  names_.insert_or_assign(name, std::move(binding));
}

std::optional<DeclaredTensor> Scope::declaration(const std::string& name) const {
  const auto found = proto_->value_info.find(name);
  if (found == proto_->value_info.end()) return std::nullopt;
  const ValueInfoProto& info = found->second;
  if (!info.container.empty()) return DeclaredTensor{name, DType::VARIANT};
  if (info.data_type == data_type::kUndefined) return std::nullopt;
  return DeclaredTensor{name, widened(stored_dtype(info.data_type).value_or(DType::VARIANT)), info.shape};
}

NodeProto Scope::with_arguments(const NodeProto& node) const {
  NodeProto filled = node;
  filled.attributes.clear();
  for (const AttributeProto& attribute : node.attributes) {
    const AttributeProto* given = attribute.reference.empty() ? &attribute : call_->attribute(attribute.reference);
    const auto fallback = std::ranges::find(function_->defaults, attribute.reference, &AttributeProto::name);
    if (!given && fallback != function_->defaults.end()) given = &*fallback;
    if (given) filled.attributes.emplace_back(*given).name = attribute.name;
  }
  return filled;
}

std::vector<Value> Scope::operands_of(const NodeProto& node, Bindings inputs) {
  for (const AttributeProto& attribute : node.attributes) {
    if (!attribute.graph) continue;
    for (const std::string& name : attribute.graph->captures) inputs.push_back(find(name));
  }
  std::vector<Value> values = values_in(inputs);
  for (const Binding& input : inputs) {
    if (input.stacked) values.push_back(input.stacked);
    if (input.sequence) values.insert(values.end(), input.sequence->begin(), input.sequence->end());
  }
  return values;
}

Bindings Scope::lower_resized(NodeProto node, Bindings inputs) {
  fit_baked_sizes(*import_->site(), node, inputs);
  return Lowering(*this, node, std::move(inputs)).run();
}

Bindings Scope::apply(const NodeProto& node, const Bindings& inputs) {
  const auto function = model_->functions.find({node.qualified_op(), node.overload});
  if (function != model_->functions.end()) {
    Bindings arguments = inputs;
    arguments.resize(std::max(inputs.size(), function->second.body.inputs.size()));
    return Scope(*this, function->second, node).run(arguments);
  }
  const bool is_identity = node.qualified_op() == "Identity" && inputs.size() == 1 && node.attributes.empty();
  if (is_identity && !inputs[0].value) return inputs;
  refuse_unrepresentable(node, inputs);
  Bindings results = import_->site() ? lower_resized(node, inputs) : Lowering(*this, node, inputs).run();
  for (Binding& result : results) {
    if (result && result.source_type == 0) result.source_type = inherited_type(result, inputs);
  }
  return results;
}

void Scope::lower_node(const NodeProto& written) {
  const std::optional<NodeProto> filled = function_ ? std::optional(with_arguments(written)) : std::nullopt;
  const NodeProto& node = filled ? *filled : written;
  Bindings inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) inputs.push_back(find(name));
  const std::vector<Value> operands = operands_of(node, inputs);

  std::vector<std::optional<DeclaredTensor>> declarations;
  std::vector<Type> types;
  for (const std::string& name : node.outputs) {
    const auto& declared = declarations.emplace_back(declaration(name));
    const DType guess = !operands.empty() && operands[0] ? operands[0].dtype() : DType::FLOAT32;
    types.push_back(declared ? import_->declared_type(*declared, operands) : Type{guess});
  }

  std::optional<Bindings> lowered;  // Stays absent if the node fails, and becomes an opaque one.
  const std::vector<Value> values = import_->add_source_node(*graph_, describe(node, is_main()), operands, types, [&] {
    Bindings results = apply(node, inputs);
    results.resize(node.outputs.size());
    lowered = std::move(results);
    return values_in(*lowered);
  });

  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    Binding result = lowered ? (*lowered)[i] : Binding{values.at(i)};
    const bool is_declared_tensor = declarations[i] && proto_->value_info.at(node.outputs[i]).container.empty();
    if (!lowered && is_declared_tensor) result.source_type = proto_->value_info.at(node.outputs[i]).data_type;
    // What a nested graph declares is often left over from the shapes that it was traced with.
    if (result.value && is_declared_tensor && is_main()) import_->reconcile(result.value, *declarations[i]);
    bind(written.outputs[i], std::move(result), /*is_parameter=*/node.op_type == "Constant");
  }
}

}  // namespace circlet::onnx
