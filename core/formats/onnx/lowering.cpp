#include "formats/onnx/lowering.h"

#include <algorithm>
#include <utility>

#include "formats/onnx/scope.h"

namespace circlet::onnx {
namespace {

std::map<std::string_view, LoweringEntry>& registry() {
  static std::map<std::string_view, LoweringEntry> entries;
  return entries;
}

template <class T>
T single(const AttributeProto* attribute, std::string_view name, std::vector<T> AttributeProto::* list,
         std::optional<T> fallback) {
  if (!attribute && fallback) return *std::move(fallback);
  if (!attribute) fail("it lacks the attribute '", name, "'");
  if ((attribute->*list).size() != 1) fail("its attribute '", name, "' has the wrong type");
  return (attribute->*list)[0];
}

template <class T>
std::vector<T> listed(const AttributeProto* attribute, std::string_view name, std::vector<T> AttributeProto::* list,
                      std::vector<T> fallback = {}) {
  if (!attribute) return fallback;
  if (attribute->ints.size() + attribute->floats.size() + attribute->strings.size() != (attribute->*list).size()) {
    fail("its attribute '", name, "' has the wrong type");
  }
  return attribute->*list;
}

AttributeProto attribute_from(const Option& option) {
  AttributeProto attribute{std::string(option.name)};
  if (const auto* number = std::get_if<int64_t>(&option.value)) attribute.ints = {*number};
  if (const auto* number = std::get_if<float>(&option.value)) attribute.floats = {*number};
  if (const auto* text = std::get_if<std::string>(&option.value)) attribute.strings = {*text};
  if (const auto* numbers = std::get_if<Dims>(&option.value)) attribute.ints = *numbers;
  if (const auto* numbers = std::get_if<std::vector<float>>(&option.value)) attribute.floats = *numbers;
  return attribute;
}

const Constant& required_constant(const Lowering& g, size_t index) {
  const Constant* data = g.input(index).constant();
  if (!data) unsupported("its input '", g.input_name(index), "' must be a constant, but is computed at run time");
  if (!data->is_available()) unsupported("its input '", g.input_name(index), "' is in a data file that is missing");
  return *data;
}

}  // namespace

Family::Family(std::initializer_list<LoweringEntry> entries) {
  for (const LoweringEntry& entry : entries) {
    if (!registry().emplace(entry.op_type, entry).second) bug(entry.op_type, " has two lowerings");
  }
}

const std::map<std::string_view, LoweringEntry>& lowerings() { return registry(); }

Lowering::Lowering(Scope& scope, const NodeProto& node, Bindings inputs)
    : scope_(scope),
      node_(node),
      inputs_(std::move(inputs)),
      results_(output_count()),
      source_dtypes_(output_count()),
      is_attribute_read_(node.attributes.size()),
      is_input_read_(inputs_.size()) {}

Bindings Lowering::run() {
  Bindings results = lower();
  refuse_unread();
  return results;
}

void Lowering::refuse_unread() const {
  for (size_t i = 0; i < node_.attributes.size(); ++i) {
    const std::string& name = node_.attributes[i].name;
    // ONNX leaves names that start with two underscores to tools, for notes of their own.
    if (!is_attribute_read_[i] && !name.starts_with("__"))
      unsupported("Circlet does not implement its attribute '", name, "'");
  }
  for (size_t i = 0; i < input_count(); ++i) {
    if (has_input(i) && !is_input_read_[i])
      unsupported("Circlet does not implement its input number ", i + 1, ", '", input_name(i), "'");
  }
}

Bindings Lowering::lower() {
  const auto entry = lowerings().find(node_.qualified_op());
  if (entry == lowerings().end()) unsupported("Circlet has no lowering for this operator");
  const Results values = entry->second.lower(*this);
  Bindings results;
  for (size_t i = 0; i < output_count(); ++i) {
    const Value value = i < values.size() ? values[i] : Value();
    if (wants_output(i) && !value && !results_[i]) unsupported("Circlet cannot compute its output number ", i + 1);
    results.push_back(results_[i].value_or(Binding{value, source_dtypes_[i]}));
  }
  return results;
}

Graph& Lowering::graph() const { return scope_.graph(); }
Import& Lowering::import() const { return scope_.import(); }
const std::string& Lowering::op_type() const { return node_.op_type; }
int64_t Lowering::opset() const { return scope_.opset(node_.domain); }

size_t Lowering::input_count() const { return inputs_.size(); }
size_t Lowering::output_count() const { return node_.outputs.size(); }
bool Lowering::has_input(size_t index) const { return index < inputs_.size() && inputs_[index]; }
bool Lowering::wants_output(size_t index) const { return index < output_count() && !node_.outputs[index].empty(); }

Value Lowering::input(size_t index) const {
  if (!has_input(index)) fail("it lacks its input number ", index + 1);
  if (!inputs_[index].value) fail("its input '", input_name(index), "' is a sequence, not a tensor");
  return binding(index).value;
}

Binding Lowering::binding(size_t index) const {
  if (index >= input_count()) return {};
  is_input_read_[index] = true;
  return inputs_[index];
}

const Bindings& Lowering::bindings() const {
  is_input_read_.assign(input_count(), true);
  return inputs_;
}

void Lowering::ignore_input(size_t index) const { binding(index); }

Value Lowering::optional_input(size_t index) const { return has_input(index) ? input(index) : Value(); }

std::vector<Value> Lowering::inputs() const {
  std::vector<Value> values;
  for (size_t i = 0; i < input_count(); ++i) values.push_back(optional_input(i));
  return values;
}

const std::string& Lowering::input_name(size_t index) const {
  if (index >= node_.inputs.size()) fail("it lacks its input number ", index + 1);
  return node_.inputs[index];
}

const AttributeProto* Lowering::read(std::string_view attribute) const {
  const AttributeProto* found = node_.attribute(attribute);
  if (found) is_attribute_read_[found - node_.attributes.data()] = true;
  return found;
}

void Lowering::ignore(std::initializer_list<std::string_view> attributes) const {
  for (const std::string_view attribute : attributes) read(attribute);
}

bool Lowering::has(std::string_view attribute) const { return node_.attribute(attribute) != nullptr; }

int64_t Lowering::integer(std::string_view attribute, std::optional<int64_t> fallback) const {
  return single(read(attribute), attribute, &AttributeProto::ints, fallback);
}

float Lowering::real(std::string_view attribute, std::optional<float> fallback) const {
  return single(read(attribute), attribute, &AttributeProto::floats, fallback);
}

std::string Lowering::text(std::string_view attribute, std::optional<std::string> fallback) const {
  return single(read(attribute), attribute, &AttributeProto::strings, std::move(fallback));
}

Dims Lowering::integers(std::string_view attribute, Dims fallback) const {
  return listed(read(attribute), attribute, &AttributeProto::ints, std::move(fallback));
}

std::vector<float> Lowering::reals(std::string_view attribute) const {
  return listed(read(attribute), attribute, &AttributeProto::floats);
}

std::vector<std::string> Lowering::texts(std::string_view attribute) const {
  return listed(read(attribute), attribute, &AttributeProto::strings);
}

Value Lowering::tensor(std::string_view attribute) const {
  const AttributeProto* found = read(attribute);
  if (!found || !found->tensor) fail("it lacks the tensor attribute '", attribute, "'");
  if (!found->tensor->data) unsupported("Circlet cannot compute with ", type_name(found->tensor->data_type), " values");
  // Constant and ConstantOfShape take their result's type from it.
  set_source_dtype(0, found->tensor->data_type);
  return scope_.constant(*found->tensor).value;
}

const GraphProto& Lowering::subgraph(std::string_view attribute) const {
  const AttributeProto* found = read(attribute);
  if (!found || !found->graph) fail("it lacks the graph attribute '", attribute, "'");
  return *found->graph;
}

Dims Lowering::constant_integers(size_t index) const {
  if (std::optional<Dims> known = input(index).integers()) return *std::move(known);
  return required_constant(*this, index).to_vector<int64_t>();
}

std::vector<float> Lowering::constant_reals(size_t index) const {
  return required_constant(*this, index).to_vector<float>();
}

std::optional<Dims> Lowering::integers_or_input(std::string_view attribute, size_t index) const {
  if (has_input(index)) return constant_integers(index);
  return has(attribute) ? std::optional(integers(attribute)) : std::nullopt;
}

DType Lowering::working_dtype(int64_t onnx_type) const {
  const std::optional<DType> stored = stored_dtype(onnx_type);
  if (!stored || bit_width(*stored) < 8) unsupported("Circlet cannot compute with ", type_name(onnx_type), " values");
  return widened(*stored);
}

void Lowering::set_source_dtype(size_t output, int64_t onnx_type) const {
  if (output < output_count()) source_dtypes_[output] = onnx_type;
}

int64_t Lowering::source_dtype(size_t input) const { return has_input(input) ? source_type_of(binding(input)) : 0; }

void Lowering::set_result(size_t output, Binding result) const {
  if (output < output_count()) results_[output] = std::move(result);
}

std::vector<Value> Lowering::lower_as(std::string_view op_type, const std::vector<Value>& inputs,
                                      bool same_attributes) const {
  return lower_step(same_attributes ? node_ : NodeProto{.outputs = {"result"}}, op_type, inputs, same_attributes);
}

std::vector<Value> Lowering::lower_with(std::string_view op_type, const std::vector<Value>& inputs,
                                        std::initializer_list<Option> attributes, size_t outputs) const {
  NodeProto step{.outputs = std::vector<std::string>(outputs, "result")};
  std::ranges::transform(attributes, std::back_inserter(step.attributes), attribute_from);
  return lower_step(std::move(step), op_type, inputs);
}

std::vector<Value> Lowering::lower_step(NodeProto step, std::string_view op_type, const std::vector<Value>& inputs,
                                        bool same_attributes) const {
  const size_t dot = op_type.rfind('.');
  step.domain = dot == std::string_view::npos ? "" : op_type.substr(0, dot);
  step.op_type = op_type.substr(dot + 1);
  step.inputs.clear();
  if (step.outputs.empty()) step.outputs = {"result"};
  Bindings operands;
  for (const Value input : inputs) {
    step.inputs.push_back(input ? input.name() : "");
    operands.push_back({input});
  }
  Lowering inner(scope_, step, std::move(operands));
  if (same_attributes) inner.is_attribute_read_ = is_attribute_read_;
  std::vector<Value> values;
  for (const Binding& result : inner.lower()) values.push_back(result.value);
  // Shared attributes that the step leaves unread are this node's to read or to refuse.
  if (same_attributes)
    is_attribute_read_ = std::exchange(inner.is_attribute_read_, std::vector(step.attributes.size(), true));
  inner.refuse_unread();
  return values;
}

}  // namespace circlet::onnx
