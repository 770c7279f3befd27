#include "api/describe.h"

#include <unordered_map>

#include "ir/sizes/requirements.h"
#include "ops/ops.h"

namespace circlet {
namespace {

SizeInfo describe_size(const Size& size) {
  if (size.is_constant()) return size.value();
  return size.is_known() ? SizeInfo(to_text(size)) : SizeInfo();
}

std::vector<TensorInfo> describe_tensors(const Model& model) {
  std::unordered_map<std::string_view, const std::string*> producers;
  for (const SourceNode& node : model.source_nodes) {
    if (!node.in_main_graph) continue;
    for (const std::string& output : node.outputs) producers.emplace(output, &node.name);
  }
  std::vector<TensorInfo> tensors;
  for (const SourceTensor& tensor : model.source_tensors) {
    TensorInfo& info = tensors.emplace_back(describe_tensor(tensor.name, tensor.dtype, tensor.value));
    if (const auto producer = producers.find(tensor.name); producer != producers.end()) info.node = *producer->second;
  }
  return tensors;
}

Size total_multiply_adds(Model& model) {
  Size total = 0;
  for (const Node& node : model.main().all_nodes()) {
    try {
      if (!node.is_erased()) total = total + multiply_adds(node);
    } catch (const Error&) {
      return Size::unknown();
    }
  }
  return total;
}

// Indices and shapes are constants too, but nobody counts them as parameters.
int64_t parameters_in(const Type& type) {
  const bool is_index = is_integer(type.dtype) && bit_width(type.dtype) > 8 && !type.is_quantized();
  return is_index || !type.is_fixed() ? 0 : element_count(to_dims(*type.shape));
}

int64_t parameters_in(std::span<const SourceBody> bodies) {
  int64_t count = 0;
  for (const SourceBody& body : bodies) {
    for (const SourceBody::Tensor& tensor : body.tensors) count += tensor.data ? parameters_in(tensor.type) : 0;
    count += parameters_in(body.bodies);
  }
  return count;
}

int64_t parameter_count(Model& model) {
  int64_t count = parameters_in(model.source_bodies);
  for (const SourceTensor& tensor : model.source_tensors) {
    if (tensor.is_parameter && tensor.value) count += parameters_in(tensor.value.type());
  }
  // The subgraphs of a Circle or TFLite file. Those of several signatures often share their weights.
  std::set<uint64_t> offsets;
  for (Graph* graph : model.format == Format::Onnx ? std::vector<Graph*>() : model.live_graphs()) {
    for (const Tensor& tensor : graph->all_tensors()) {
      const SourceRange* stored = tensor.data ? tensor.data->range() : nullptr;
      if (stored && offsets.insert(stored->offset).second && graph != &model.main())
        count += parameters_in(tensor.type());
    }
  }
  return count;
}

struct Ports {
  std::vector<TensorInfo> inputs, outputs;
};

// `as_in_source` gives ONNX's own types, even those that Circle lacks.
Ports describe_ports(const Model& model, bool as_in_source) {
  std::unordered_map<std::string_view, const std::string*> dtypes;
  if (as_in_source && model.format == Format::Onnx) {
    for (const SourceTensor& tensor : model.source_tensors) dtypes.emplace(tensor.name, &tensor.dtype);
  }
  const auto described = [&](Side side) {
    std::vector<TensorInfo> list;
    for (const auto& [name, value] : ports_of(model, side)) {
      const InterfaceChanges& changes = model.interface_changes;
      const auto* renamed = change_to<InterfaceChange::Renamed>(changes, side, list.size());
      const bool is_retyped = change_to<InterfaceChange::Retyped>(changes, side, list.size()) ||
                              change_to<InterfaceChange::Reencoded>(changes, side, list.size());
      const auto stated = is_retyped ? dtypes.end() : dtypes.find(renamed ? renamed->from : name);
      list.push_back(describe_tensor(name, stated == dtypes.end() ? to_text(value.dtype()) : *stated->second, value));
    }
    return list;
  };
  return {described(Side::Input), described(Side::Output)};
}

std::vector<ConditionInfo> describe_conditions(const Model& model) {
  std::vector<ConditionInfo> conditions;
  for (const Requirement& requirement : requirements(model.main().conditions.recorded())) {
    const bool has_node = requirement.source_node < model.source_nodes.size();
    conditions.push_back({.holds = requirement.holds,
                          .node = has_node ? model.source_nodes[requirement.source_node].name : "",
                          .symbols = requirement.symbols});
  }
  return conditions;
}

std::vector<ProblemInfo> describe_problems(const Model& model) {
  std::vector<ProblemInfo> problems;
  for (const Problem& problem : model.problems) {
    ProblemInfo info{.severity = ProblemInfo::Level::Warning, .message = problem.message};
    if (problem.severity == Severity::Note) info.severity = ProblemInfo::Level::Note;
    if (problem.severity == Severity::Error) info.severity = ProblemInfo::Level::Error;
    if (problem.severity == Severity::Unsupported) info.unsupported = true;
    if (problem.source_node) {
      info.node = model.source_nodes[*problem.source_node].name;
      info.operator_ = model.source_nodes[*problem.source_node].op;
    }
    if (!problem.suggestions.empty()) info.suggestions = problem.suggestions;
    problems.push_back(std::move(info));
  }
  return problems;
}

std::vector<InterfaceChangeInfo> describe_changes(const InterfaceChanges& changes, const Ports& ports) {
  std::vector<InterfaceChangeInfo> described;
  for (const auto& [side, position, what] : changes) {
    const TensorInfo& port = (side == Side::Input ? ports.inputs : ports.outputs).at(position);
    InterfaceChangeInfo& info = described.emplace_back(side, position, port.name);
    if (const auto* transposed = std::get_if<InterfaceChange::Transposed>(&what)) info.axis_order = transposed->order;
    if (const auto* fixed = std::get_if<InterfaceChange::SizeFixed>(&what)) info.fixed_size = *fixed;
    if (const auto* moved = std::get_if<InterfaceChange::Moved>(&what)) {
      info.source_tensor = moved->tensor;
      info.source_position = moved->source_position;
    }
    if (const auto* renamed = std::get_if<InterfaceChange::Renamed>(&what)) info.source_name = renamed->from;
    if (const auto* normalized = std::get_if<InterfaceChange::Normalized>(&what)) {
      info.mean = normalized->mean;
      info.deviation = normalized->deviation;
    }
    if (const auto* retyped = std::get_if<InterfaceChange::Retyped>(&what)) info.source_dtype = to_text(retyped->from);
    if (std::holds_alternative<InterfaceChange::AxisAdded>(what)) info.axis_added = true;
    if (const auto* reencoded = std::get_if<InterfaceChange::Reencoded>(&what)) {
      info.source_dtype = to_text(reencoded->from.dtype);
      if (!reencoded->to.is_quantized()) continue;
      info.scale = reencoded->to.quantization->scales[0];
      info.zero_point = reencoded->to.quantization->zero_points.at(0);
    }
  }
  return described;
}

}  // namespace

Nullable<std::vector<SizeInfo>> describe_shape(const Type& type) {
  if (!type.shape) return std::nullopt;
  std::vector<SizeInfo> sizes;
  for (const Size& size : *type.shape) sizes.push_back(describe_size(size));
  return sizes;
}

TensorInfo describe_tensor(const std::string& name, const std::string& dtype, Value value) {
  TensorInfo info{.name = name, .dtype = dtype};
  if (value) info.shape = describe_shape(value.type());
  if (value && value.tensor().data) info.constant = true;
  return info;
}

Report describe_source(Model& model, bool with_tensors) {
  const Ports ports = describe_ports(model, true);
  return {.format = model.format,
          .inputs = ports.inputs,
          .outputs = ports.outputs,
          .tensors = with_tensors ? describe_tensors(model) : std::vector<TensorInfo>(),
          .operators = source_operator_counts(model),
          .conditions = describe_conditions(model),
          .problems = describe_problems(model),
          .parameters = parameter_count(model),
          .multiply_adds = model.has_errors() ? SizeInfo() : describe_size(total_multiply_adds(model)),
          .data_files = model.data_files};
}

ConvertReport describe_conversion(const Product& product, Format format, uint64_t source_bytes) {
  Model& model = *product.model;
  const bool is_onnx = format == Format::Onnx;
  const Ports ports = describe_ports(model, is_onnx);
  ConvertReport report{
      .format = format,
      .layout = product.has_external_layout ? ConvertReport::Layout::External : ConvertReport::Layout::Inline,
      .inputs = ports.inputs,
      .outputs = ports.outputs,
      .interface_changes = describe_changes(model.interface_changes, ports),
      .bytes = {.before = source_bytes, .after = 0},
      .operators = {.before = is_onnx ? source_operator_counts(model) : product.operators_before,
                    .after = is_onnx ? source_operator_counts(model) : operator_counts(model)},
      .rules = product.firings,
      .conditions = describe_conditions(model),
      .problems = describe_problems(model),
      .quantization = product.quantization};
  for (const OutputFile& file : product.files) report.bytes.after += file.plan.size();
  // These are about nodes that the result does not need, or keeps as they are.
  std::erase_if(report.problems, [](const ProblemInfo& problem) { return problem.unsupported.has_value(); });
  return report;
}

}  // namespace circlet
