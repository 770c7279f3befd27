// Reads a ModelProto's structure. The numbers are those of the fields in onnx.proto; other fields are skipped.
#include <unordered_set>

#include "formats/onnx/parse_context.h"
#include "formats/onnx/reader.h"
#include "support/limits.h"
#include "support/window.h"

namespace circlet::onnx {
namespace {

std::string canonical_domain(std::string domain) { return domain == "ai.onnx" ? "" : std::move(domain); }

// Some writers leave a value out of the file if it is 0 or an empty text. The attribute's `type` then tells which.
void fill_in_default(AttributeProto& attribute, int64_t type) {
  enum : uint8_t { Float = 1, Int = 2, String = 3, FirstList = 6, LastList = 10 };
  if (type == Float) attribute.floats.resize(1);
  if (type == Int) attribute.ints.resize(1);
  if (type == String) attribute.strings.resize(1);
  attribute.is_list = attribute.is_list || (type >= FirstList && type <= LastList);
}

// Before IR version 4 every initializer was also listed as an input.
void drop_initialized_inputs(GraphProto& graph) {
  std::unordered_set<std::string_view> initialized;
  for (const TensorProto& initializer : graph.initializers) initialized.insert(initializer.name);
  std::erase_if(graph.inputs, [&](const ValueInfoProto& input) { return initialized.contains(input.name); });
}

void check_opsets(const Opsets& opsets) {
  const auto own = opsets.find("");
  if (own == opsets.end()) return;
  if (own->second > kNewestOpset) {
    unsupported("the model uses opset ", own->second, ", and the newest that Circlet knows is ", kNewestOpset,
                ". Export it with an older opset, or update Circlet");
  }
  if (own->second < kOldestOpset) {
    unsupported("the model uses opset ", own->second, ", and the oldest that Circlet reads is ", kOldestOpset,
                ". Upgrade it with onnx.version_converter");
  }
}

class Parser {
 public:
  Parser(SourcePtr source, const DataFileOpener& open_data_file) : context_(std::move(source), open_data_file) {}

  ModelProto model(WireReader fields) {
    enum : uint8_t { Producer = 2, Main = 7, Opset = 8, Function = 25 };
    ModelProto model;
    bool has_graph = false;
    while (const auto field = fields.next()) {
      if (field->number == Producer) model.producer = context_.text(fields, *field);
      if (field->number == Opset) add_opset(fields.message(*field), model.opsets);
      if (field->number == Function) add_function(fields.message(*field), model);
      if (field->number == Main) {
        model.graph = graph(fields.message(*field), /*depth=*/0);
        has_graph = true;
      }
    }
    if (!has_graph) fail("the file holds no graph: it is truncated, or is not an ONNX model");
    if (model.opsets.empty()) fail("the model names no opset: the file is truncated or damaged");
    if (model.graph.outputs.empty()) fail("the model has no outputs");
    check_opsets(model.opsets);
    model.data_files = context_.data_files().described();
    return model;
  }

 private:
  void add_opset(WireReader fields, Opsets& opsets) {
    enum : uint8_t { Domain = 1, Version = 2 };
    std::string domain;
    int64_t version = 0;
    while (const auto field = fields.next()) {
      if (field->number == Domain) domain = canonical_domain(context_.text(fields, *field));
      if (field->number == Version) version = fields.integer(*field);
    }
    opsets[domain] = std::max(opsets[domain], version);
  }

  void add_function(WireReader fields, ModelProto& model) {
    enum : uint8_t { Name = 1, Input = 4, Output = 5, Step = 7, Opset = 9, Domain = 10, Default = 11, Overload = 13 };
    context_.charge(sizeof(FunctionProto));
    FunctionProto function;
    NodeProto call;
    while (const auto field = fields.next()) {
      const uint32_t number = field->number;
      if (number == Name) call.op_type = context_.text(fields, *field);
      if (number == Domain) call.domain = canonical_domain(context_.text(fields, *field));
      if (number == Overload) call.overload = context_.text(fields, *field);
      if (number == Step) function.body.nodes.push_back(node(fields.message(*field), /*depth=*/0));
      if (number == Opset) add_opset(fields.message(*field), function.opsets);
      if (number == Default) function.defaults.push_back(attribute(fields.message(*field), /*depth=*/0));
      if (number == Input || number == Output) {
        context_.charge(sizeof(ValueInfoProto));
        auto& list = number == Input ? function.body.inputs : function.body.outputs;
        list.push_back({.name = context_.text(fields, *field)});
      }
    }
    check_opsets(function.opsets);
    link(function.body, /*is_nested=*/false);
    model.functions[{call.qualified_op(), call.overload}] = std::move(function);
  }

  GraphProto graph(WireReader fields, int depth) {
    enum : uint8_t { Step = 1, Name = 2, Initializer = 5, Input = 11, Output = 12, Inner = 13, Sparse = 15 };
    if (depth > limits::kNesting) fail("graphs are nested more than ", limits::kNesting, " deep");
    context_.charge(sizeof(GraphProto));
    GraphProto graph;
    while (const auto field = fields.next()) {
      const uint32_t number = field->number;
      if (number == Name) graph.name = context_.text(fields, *field);
      const auto add = [&]<class Message>(std::vector<Message>& list, Message message) {
        list.emplace_back(std::move(message)).stored = field;
      };
      if (number == Step) add(graph.nodes, node(fields.message(*field), depth));
      if (number == Initializer) add(graph.initializers, parse_tensor(context_, fields.message(*field)));
      if (number == Sparse) add(graph.initializers, parse_sparse_tensor(context_, fields.message(*field)));
      if (number == Input) add(graph.inputs, value_info(fields.message(*field)));
      if (number == Output) add(graph.outputs, value_info(fields.message(*field)));
      if (number == Inner) {
        ValueInfoProto info = value_info(fields.message(*field));
        info.stored = field;
        graph.value_info.emplace(std::string(info.name), std::move(info));
      }
    }
    for (const ValueInfoProto& output : graph.outputs) graph.value_info[output.name] = output;
    drop_initialized_inputs(graph);
    link(graph, /*is_nested=*/depth > 0);
    return graph;
  }

  NodeProto node(WireReader fields, int depth) {
    enum : uint8_t { Input = 1, Output = 2, Name = 3, OpType = 4, Attribute = 5, Domain = 7, Overload = 8 };
    context_.charge(sizeof(NodeProto));
    NodeProto node;
    while (const auto field = fields.next()) {
      const uint32_t number = field->number;
      if (number == Input) node.inputs.push_back(context_.text(fields, *field));
      if (number == Output) node.outputs.push_back(context_.text(fields, *field));
      if (number == Name) node.name = context_.text(fields, *field);
      if (number == OpType) node.op_type = context_.text(fields, *field);
      if (number == Attribute) node.attributes.push_back(attribute(fields.message(*field), depth));
      if (number == Domain) node.domain = canonical_domain(context_.text(fields, *field));
      if (number == Overload) node.overload = context_.text(fields, *field);
    }
    if (node.op_type.empty()) fail("node '", node.label(), "' has no operator");
    return node;
  }

  AttributeProto attribute(WireReader fields, int depth) {
    enum : uint8_t { Name = 1, Float, Int, String, Dense, Body, Floats, Ints, Strings, Kind = 20, Reference, Sparse };
    context_.charge(sizeof(AttributeProto));
    AttributeProto attribute;
    int64_t type = 0;
    while (const auto field = fields.next()) {
      const uint32_t number = field->number;
      if (number == Name) attribute.name = context_.text(fields, *field);
      if (number == Kind) type = fields.integer(*field);
      if (number == Reference) attribute.reference = context_.text(fields, *field);
      if (number == Float || number == Floats) context_.append_reals(fields, *field, attribute.floats);
      if (number == Int || number == Ints) context_.append_integers(fields, *field, attribute.ints);
      if (number == String || number == Strings) attribute.strings.push_back(context_.text(fields, *field));
      if (number == Floats || number == Ints || number == Strings) attribute.is_list = true;
      if (number == Body) attribute.graph = std::make_shared<GraphProto>(graph(fields.message(*field), depth + 1));
      if (number == Dense || number == Sparse) {
        const auto parse_it = number == Dense ? parse_tensor : parse_sparse_tensor;
        attribute.tensor = std::make_shared<TensorProto>(parse_it(context_, fields.message(*field)));
      }
    }
    fill_in_default(attribute, type);
    return attribute;
  }

  ValueInfoProto value_info(WireReader fields) {
    enum : uint8_t { Name = 1, TypeField = 2 };
    context_.charge(sizeof(ValueInfoProto));
    ValueInfoProto info;
    while (const auto field = fields.next()) {
      if (field->number == Name) info.name = context_.text(fields, *field);
      if (field->number == TypeField) read_type(fields.message(*field), info, /*depth=*/0);
    }
    return info;
  }

  void read_type(WireReader fields, ValueInfoProto& info, int depth) {
    enum : uint8_t { Dense = 1, Sequence = 4, Map = 5, Sparse = 8, Optional = 9 };
    enum : uint8_t { ElementType = 1 };  // Within a sequence or an optional.
    if (depth > limits::kNesting) fail("a type is nested more than ", limits::kNesting, " deep");
    while (const auto field = fields.next()) {
      const uint32_t number = field->number;
      if (number == Dense) read_tensor_type(fields.message(*field), info);
      if (number == Map || number == Sparse) info.container = number == Map ? "map" : "sparse tensor";
      if (number != Sequence && number != Optional) continue;
      for (WireReader inner = fields.message(*field); const auto element = inner.next();) {
        if (element->number == ElementType) read_type(inner.message(*element), info, depth + 1);
      }
      info.container = number == Sequence ? "sequence" : "optional";
    }
  }

  void read_tensor_type(WireReader fields, ValueInfoProto& info) {
    enum : uint8_t { ElementType = 1, ShapeField = 2 };
    enum : uint8_t { Dim = 1 };  // Within the shape.
    while (const auto field = fields.next()) {
      if (field->number == ElementType) info.data_type = fields.integer(*field);
      if (field->number != ShapeField) continue;
      std::vector<DeclaredSize>& shape = info.shape.emplace();
      for (WireReader sizes = fields.message(*field); const auto size = sizes.next();) {
        if (size->number == Dim) shape.push_back(dimension(sizes.message(*size)));
        if (shape.size() > limits::kRank) fail("the rank of '", info.name, "' is above the limit of ", limits::kRank);
      }
    }
  }

  DeclaredSize dimension(WireReader fields) {
    enum : uint8_t { Number = 1, Symbol = 2 };
    context_.charge(sizeof(DeclaredSize));
    DeclaredSize size;
    while (const auto field = fields.next()) {
      if (field->number == Number) size = {.size = std::max<int64_t>(fields.integer(*field), -1)};
      if (field->number == Symbol) size = {.symbol = context_.text(fields, *field)};
    }
    return size;
  }

  ParseContext context_;
};

}  // namespace

std::shared_ptr<const ModelProto> parse(const SourcePtr& source, const DataFileOpener& open_data_file) {
  const SourcePtr window = windowed(source);
  return std::make_shared<ModelProto>(Parser(window, open_data_file).model(WireReader(*window)));
}

}  // namespace circlet::onnx
