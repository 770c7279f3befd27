// Writes the text form that text.h describes.
#include <algorithm>

#include "builder/text.h"

namespace circlet {
namespace {

constexpr int64_t kMostShownElements = 8;

std::string encoding_text(const Type& type) {
  if (!type.is_quantized()) return "";
  const Quantization& quantization = *type.quantization;
  return cat(" scale=", quantization.scales, " zero_point=", quantization.zero_points,
             type.is_per_axis() ? cat(" axis=", quantization.axis) : "");
}

std::string constant_text(Value value) {
  const Constant* data = value.constant();
  const bool is_number = is_float(value.dtype()) || is_integer(value.dtype()) || value.dtype() == DType::BOOL;
  if (!data || !is_number || data->count() > kMostShownElements || !data->is_available()) return to_text(value.type());
  const std::string elements =
      is_float(value.dtype()) ? join(data->to_vector<float>()) : join(data->to_vector<int64_t>());
  if (value.dtype() == DType::INT32 && value.rank() <= 1) return value.rank() == 0 ? elements : cat("[", elements, "]");
  // A whole float gets a ".0", so that it is not read back as an int32.
  if (value.dtype() == DType::FLOAT32 && value.rank() == 0)
    return elements.find_first_of(".en") == std::string::npos ? elements + ".0" : elements;
  return cat(value.type(), "{", elements, "}");
}

class Printer {
 public:
  Printer(const std::vector<Graph*>& graphs, TextStyle style) : graphs_(graphs), style_(style) {}

  std::string print(const Graph& graph, std::string_view indent) {
    std::string text;
    for (const Value input : graph.inputs()) {
      names_[input] = input.name();
      text += cat(indent, "input ", input.name(), ": ", input.type(), encoding_text(input.type()), "\n");
    }
    for (const Output& output : graph.outputs()) {
      if (output.value.producer() && !output.name.empty()) names_.try_emplace(output.value, output.name);
    }
    for (const Node* node : graph.schedule()) text += cat(indent, line(*node), "\n");
    std::vector<std::string> outputs;
    for (const Output& output : graph.outputs()) outputs.push_back(operand(output.value));
    return cat(text, indent, "output ", join(outputs), "\n");
  }

 private:
  std::string operand(Value value) const {
    if (!value) return "_";
    const auto name = names_.find(value);
    return name != names_.end() ? name->second : constant_text(value);
  }

  std::string line(const Node& node) {
    std::vector<std::string> results;
    std::vector<std::string> operands;
    std::vector<std::string> types;
    for (const Value input : node.inputs()) operands.push_back(operand(input));
    for (const Value output : node.outputs()) {
      if (!names_.contains(output)) {
        names_[output] = cat("%", count_);
        ++count_;
      }
      results.push_back(names_[output]);
      types.push_back(cat(output.type(), encoding_text(output.type())));
    }
    std::string text = cat(join(results), " = ", node.name(), "(", join(operands), ")");
    for (const auto& [field, value] : node.options.described()) {
      // The target is the second input, and the types are the operands'.
      const bool is_redundant = (field == "new_shape" && node.input(1)) || field == "in_data_type";
      if (!is_redundant) text += cat(" ", field, "=", value);
    }
    for (Graph* subgraph : node.subgraphs) text += cat(" @g", std::ranges::find(graphs_, subgraph) - graphs_.begin());
    return style_.types ? cat(text, " -> ", join(types)) : text;
  }

  const std::vector<Graph*>& graphs_;
  TextStyle style_;
  std::map<Value, std::string> names_;
  int count_ = 0;
};

}  // namespace

std::string to_text(Model& model, TextStyle style) {
  const std::vector<Graph*> graphs = model.live_graphs();
  std::string text;
  // Backwards, so that a subgraph is defined before the graph that calls it.
  for (int64_t i = std::ssize(graphs) - 1; i > 0; --i)
    text += cat("graph g", i, " {\n", Printer(graphs, style).print(*graphs[i], "  "), "}\n");
  return text + Printer(graphs, style).print(model.main(), "");
}

}  // namespace circlet
