#include "api/report.h"

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "ir/requirements.h"
#include "ops/ops.h"

namespace circlet {
namespace {

Json size_json(const Size& size) {
  if (size.is_constant()) return size.value();
  return size.is_known() ? Json(to_text(size)) : Json();
}

Json tensors_json(const Model& model) {
  std::unordered_map<std::string_view, const std::string*> producers;
  for (const SourceNode& node : model.source_nodes) {
    if (!node.in_main_graph) continue;
    for (const std::string& output : node.outputs) producers.emplace(output, &node.name);
  }
  Json tensors = Json::array();
  for (const SourceTensor& tensor : model.source_tensors) {
    Json& entry = tensors.emplace_back(tensor_json(tensor.name, tensor.dtype, tensor.value));
    if (const auto producer = producers.find(tensor.name); producer != producers.end())
      entry["node"] = *producer->second;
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
int64_t parameter_count(const Model& model) {
  int64_t count = 0;
  for (const SourceTensor& tensor : model.source_tensors) {
    if (!tensor.is_parameter || !tensor.value || !tensor.value.type().is_fixed()) continue;
    const Type& type = tensor.value.type();
    if (!is_integer(type.dtype) || bit_width(type.dtype) <= 8 || type.is_quantized())
      count += element_count(to_dims(*type.shape));
  }
  return count;
}

const char* severity_name(Severity severity) {
  return severity == Severity::Note ? "note" : severity == Severity::Error ? "error" : "warning";
}

}  // namespace

Json tensor_json(const std::string& name, const std::string& dtype, Value value) {
  Json entry = Json::object();
  entry["name"] = name;
  entry["dtype"] = dtype;
  Json& shape = entry["shape"];
  if (value && value.has_rank()) {
    shape = Json::array();
    for (const Size& size : value.shape()) shape.push_back(size_json(size));
  }
  if (value && value.tensor().data) entry["constant"] = true;
  return entry;
}

void add_ports(Json& report, const Model& model, bool source_types) {
  std::unordered_map<std::string_view, const std::string*> dtypes;
  if (source_types && model.format == Format::Onnx) {
    for (const SourceTensor& tensor : model.source_tensors) dtypes.emplace(tensor.name, &tensor.dtype);
  }
  const auto port = [&](const std::string& name, Value value) {
    return tensor_json(name, dtypes.contains(name) ? *dtypes.at(name) : to_text(value.dtype()), value);
  };
  report["inputs"] = Json::array();
  for (const Value input : model.main().inputs()) report["inputs"].push_back(port(input.name(), input));
  report["outputs"] = Json::array();
  for (const Output& output : model.main().outputs()) report["outputs"].push_back(port(output.name, output.value));
}

Json conditions_json(const Model& model) {
  Json conditions = Json::array();
  for (const Requirement& requirement : requirements(model.main().conditions.recorded())) {
    const bool has_node = requirement.source_node < model.source_nodes.size();
    conditions.push_back({{"holds", requirement.holds},
                          {"node", has_node ? model.source_nodes[requirement.source_node].name : ""},
                          {"symbols", requirement.symbols}});
  }
  return conditions;
}

Json problems_json(const Model& model) {
  Json problems = Json::array();
  for (const Problem& problem : model.problems) {
    const SourceNode* node = problem.source_node ? &model.source_nodes[*problem.source_node] : nullptr;
    Json& entry = problems.emplace_back(Json{{"severity", severity_name(problem.severity)},
                                             {"node", node ? Json(node->name) : Json()},
                                             {"operator", node ? Json(node->op) : Json()},
                                             {"message", problem.message}});
    if (problem.severity == Severity::Unsupported) entry["unsupported"] = true;
    for (const auto& [input, axis, symbol, given, sizes] : problem.suggestions) {
      entry["suggestions"].push_back(
          {{"input", input}, {"axis", axis}, {"symbol", symbol}, {"given", given}, {"sizes", sizes}});
    }
  }
  return problems;
}

Json inspect_report(Model& model, bool with_tensors) {
  // An ordered object copies its members when it grows, so the long list is filled in last.
  Json report{{"format", to_text(model.format)}};
  add_ports(report, model, true);
  report["tensors"] = Json::array();
  report["operators"] = source_operator_counts(model);
  report["conditions"] = conditions_json(model);
  report["problems"] = problems_json(model);
  report["parameters"] = parameter_count(model);
  report["multiplyAdds"] = model.has_errors() ? Json() : size_json(total_multiply_adds(model));
  report["dataFiles"] = Json::array();
  for (const DataFile& file : model.data_files) {
    report["dataFiles"].push_back(
        {{"name", file.name}, {"needed", file.needed}, {"size", file.size ? Json(*file.size) : Json()}});
  }
  if (with_tensors) report["tensors"] = tensors_json(model);
  return report;
}

}  // namespace circlet
