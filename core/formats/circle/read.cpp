// Builds the graph from a parsed file. Subgraphs are built with the types that their callers pass.
#include <algorithm>

#include "builder/builder.h"
#include "formats/circle/baked_shapes.h"
#include "formats/circle/file.h"
#include "ops/encoding.h"
#include "support/limits.h"
#include "support/topological.h"

namespace circlet::circle {
namespace {

std::vector<size_t> execution_order(const FileGraph& graph) {
  std::vector<std::optional<size_t>> producers(graph.tensors.size());
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    for (const int32_t output : graph.operators[i].outputs) {
      if (std::exchange(producers[output], i))
        fail("tensor '", graph.tensors[output].declared.name, "' is written by two operators");
    }
  }
  std::vector<std::vector<size_t>> needs(graph.operators.size());
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    for (const int32_t input : graph.operators[i].inputs) {
      if (input >= 0 && producers[input]) needs[i].push_back(*producers[input]);
    }
  }
  return topological_order(needs, [&](size_t i) {
    fail("the graph has a cycle through '", graph.tensors[graph.operators[i].outputs[0]].declared.name, "'");
  });
}

std::vector<Type> types_of(std::span<const Value> values) {
  std::vector<Type> types;
  for (const Value value : values) types.push_back(value.type());
  return types;
}

Dims stored_dims(const FileTensor& tensor) { return {tensor.stored_shape.begin(), tensor.stored_shape.end()}; }

bool has_plain_length(const FileTensor& tensor) {
  return tensor.data.length == packed_bytes(tensor.declared.dtype, element_count(stored_dims(tensor)));
}

// Whether no kernel or rule of Circlet's knows what the tensor's bytes stand for.
bool is_foreign(const Type& type) { return type.has_quantization_details() || type.dtype > DType::BFLOAT16; }

bool has_blockwise_weights(const Node& node, size_t index) {
  const Value weights = node.input(index);
  if (!takes_blocks(node.op, index) || !weights.constant() || !weights.type().is_blockwise()) return false;
  const bool has_float_data =
      node.op == Op::EMBEDDING_LOOKUP || (node.input(0) && node.input(0).dtype() == DType::FLOAT32);
  return has_float_data && node.outputs().size() == 1 && node.output().dtype() == DType::FLOAT32;
}

bool must_stay_verbatim(const Node& node) {
  const auto holds_foreign = [](Value x) { return x && is_foreign(x.type()); };
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (holds_foreign(node.input(i)) && !has_blockwise_weights(node, i)) return true;
  }
  return std::ranges::any_of(node.outputs(), holds_foreign) || std::ranges::any_of(node.intermediates, holds_foreign) ||
         (node.options.has("quant_spec") && !node.option<Dims>("quant_spec").empty());
}

// Its shape rule has done its work by now.
void make_verbatim(Node& node) {
  node.verbatim = std::exchange(node.op, Op::PLACEHOLDER_FOR_GREATER_OP_CODES);
  for (const Value output : node.outputs()) output.tensor().elements.reset();
}

// What the graphs of one file share while they are built.
struct Context {
  const File& file;
  Import& import;
  std::map<int64_t, Graph*> built_as_declared;
  std::vector<int64_t> call_stack;
  std::set<size_t> reached;
  bool resized = false;
};

class GraphReader {
 public:
  GraphReader(Context& context, const FileGraph& source, Graph& graph)
      : context_(context), import_(context.import), source_(source), graph_(graph), values_(source.tensors.size()) {}

  // With the arguments' types, or where there are none, the declared ones.
  static Graph& read_subgraph(Context& context, int64_t index, const std::vector<Type>* arguments) {
    const FileGraph& source = context.file.graphs[index];
    if (index == 0 || std::ranges::contains(context.call_stack, index)) throw LimitExceeded("a subgraph calls itself");
    if (context.call_stack.size() >= limits::kNesting)
      throw LimitExceeded(cat("subgraphs are nested more than ", limits::kNesting, " deep"));
    if (arguments && arguments->size() != source.inputs.size())
      fail("it passes ", arguments->size(), " values to a subgraph that takes ", source.inputs.size());
    // One graph serves all its callers, so it cannot be fitted to any one of them.
    const bool fitted = arguments && source.callers == 1;
    if (!fitted && context.built_as_declared.contains(index)) return *context.built_as_declared[index];

    Graph& graph = context.import.model().add_graph();
    GraphReader reader(context, source, graph);
    for (size_t i = 0; i < source.inputs.size(); ++i) {
      const DeclaredTensor& declared = source.tensors[source.inputs[i]].declared;
      Type type = context.import.declared_type(declared, {});
      if (fitted)
        type.shape = (*arguments)[i].shape;
      else if (context.resized && type.shape)
        type.shape = unknown_shape(std::ssize(*type.shape));
      const Value input = graph.add_input(declared.name, std::move(type));
      input.tensor().resized = context.resized || !input.type().is_fixed();
      reader.define(source.inputs[i], input);
    }
    context.call_stack.push_back(index);
    const std::shared_ptr<void> leave(nullptr, [&](void*) { context.call_stack.pop_back(); });
    reader.read_body();
    if (!fitted) context.built_as_declared[index] = &graph;
    return graph;
  }

  void read_main() {
    std::vector<DeclaredTensor> declared;
    declared.reserve(source_.inputs.size());
    for (const int32_t input : source_.inputs) declared.push_back(source_.tensors[input].declared);
    const std::vector<Value> inputs = import_.add_inputs(declared);
    for (size_t i = 0; i < inputs.size(); ++i) {
      define(source_.inputs[i], inputs[i]);
      context_.resized = context_.resized || inputs[i].tensor().resized;
    }
    read_body();
    for (size_t i = 0; i < values_.size(); ++i) {
      if (!values_[i]) continue;
      const DeclaredTensor& tensor = source_.tensors[i].declared;
      import_.model().source_tensors.push_back(
          {tensor.name, to_text(tensor.dtype), values_[i], values_[i].tensor().data.has_value()});
    }
  }

 private:
  void read_body() {
    graph_.name = source_.name;
    graph_.model().source_graphs[&graph_] = source_.facts;
    context_.reached.insert(source_.facts.index);
    for (const int32_t input : source_.inputs) {
      keep_default_sizes(input);
      warn_of_unused_data(input);
    }
    for (const size_t index : execution_order(source_)) read_operator(source_.operators[index]);
    for (const int32_t output : source_.outputs) graph_.add_output(name(output), value(output));
  }

  const std::string& name(int32_t index) const { return source_.tensors[index].declared.name; }

  void define(int32_t index, Value defined) {
    if (values_[index]) fail("tensor '", name(index), "' is defined twice");
    values_[index] = defined;
    const FileTensor& tensor = source_.tensors[index];
    defined.tensor().origin.name = name(index);
    defined.tensor().is_variable = tensor.is_variable;
    defined.tensor().variant_subtypes = tensor.variant_subtypes;
    const Quantization* quantization = tensor.declared.quantization.get();
    if (quantization && quantization->blocks && defined.tensor().resized &&
        defined.type().shape != to_shape(stored_dims(tensor))) {
      graph_.model().report(Severity::Unsupported, {},
                            cat("the scales of tensor '", name(index), "' were made for the shape ",
                                stored_dims(tensor), ", and it is now ", defined.type()));
    }
  }

  void warn_of_unused_data(int32_t index) {
    if (source_.tensors[index].data.length == 0) return;
    graph_.model().report(Severity::Warning, {},
                          cat("tensor '", name(index), "' is an input or is computed, so its stored data is left out"));
  }

  // Of the inputs' symbols and of the unknown sizes; all others follow. A fixed size that the user opens keeps its
  // number.
  void keep_default_sizes(int32_t index) {
    const Value value = values_[index];
    const std::vector<int32_t>& stored = source_.tensors[index].stored_shape;
    if (!value.has_rank() || value.shape().size() != stored.size()) return;
    for (size_t axis = 0; axis < stored.size(); ++axis) {
      const Size& size = value.shape()[axis];
      const bool is_input_symbol =
          size.atom() && size.atom()->is_leaf() && context_.call_stack.empty() && !value.producer();
      if ((is_input_symbol || !size.is_known()) && stored[axis] > 0)
        graph_.model().default_sizes.try_emplace(size, stored[axis]);
    }
  }

  // A tensor that no operator produces is a constant, a variable, or empty.
  Value value(int32_t index) {
    if (index < 0 || values_[index]) return index < 0 ? Value() : values_[index];
    const FileTensor& tensor = source_.tensors[index];
    const Type type = import_.declared_type(tensor.declared, {});
    const bool is_empty = type.is_fixed() && element_count(to_dims(*type.shape)) == 0;
    Value result = graph_.add_tensor(type);
    define(index, result);
    // In a file that is refused, data of another length is no damage: it may be packed in an unknown way.
    if (!tensor.is_understood || (!context_.file.refusals.empty() && !has_plain_length(tensor))) return result;
    if (tensor.data.length > 0 || is_empty) {
      result.tensor().data = stored_data(tensor, type);
      result.tensor().elements_pending = true;
      result.tensor().sparsity = tensor.sparsity;
    } else if (!tensor.is_variable) {
      graph_.model().report(
          Severity::Warning, {},
          cat("tensor '", name(index), "' is read, but it is no input, has no data, and no operator computes it"));
    }
    return result;
  }

  static Constant stored_data(const FileTensor& tensor, const Type& type) {
    try {
      if (!type.is_fixed()) fail("it has data, but no fixed shape");
      if (tensor.data.length == 0) return Array(type.dtype, to_dims(*type.shape));
      if (!tensor.sparsity) return {type.dtype, to_dims(*type.shape), tensor.data};
      return {
          type.dtype, {static_cast<int64_t>(tensor.data.length * 8 / std::max(bit_width(type.dtype), 1))}, tensor.data};
    } catch (const Error& error) {
      fail("tensor '", tensor.declared.name, "' is damaged: ", error.what());
    }
  }

  std::vector<Graph*> read_subgraphs(const FileOperator& entry, std::span<const Value> inputs) {
    const Op op = entry.operation.op;
    std::vector<Type> arguments;
    if (op == Op::IF || op == Op::WHILE) arguments = types_of(inputs.subspan(op == Op::IF && !inputs.empty() ? 1 : 0));
    if (op == Op::WHILE) {
      Graph* body = nullptr;
      for (bool widened = true; widened;) {
        body = &read_subgraph(context_, entry.subgraphs[1], &arguments);
        if (body->outputs().size() != arguments.size())
          fail("its body takes ", arguments.size(), " values but gives ", body->outputs().size());
        widened = false;
        for (size_t i = 0; i < arguments.size(); ++i)
          widened = widen(arguments[i], body->outputs()[i].value.type()) || widened;
      }
      return {&read_subgraph(context_, entry.subgraphs[0], &arguments), body};
    }
    std::vector<Graph*> graphs;
    graphs.reserve(entry.subgraphs.size());
    for (const int64_t index : entry.subgraphs)
      graphs.push_back(&read_subgraph(context_, index, op == Op::IF ? &arguments : nullptr));
    return graphs;
  }

  // Adds the node, unless its shape rule cannot tell. The file's own operator needs none to be written again.
  bool try_to_infer(const Operation& operation, const std::vector<Value>& inputs, const std::vector<Type>& declared) {
    try {
      add_node(graph_, operation, inputs, declared);
      return true;
    } catch (const Unsupported&) {
      return false;
    } catch (const Mismatch&) {
      throw;
    } catch (const Error&) {
      // The rules do not know which element types go with these.
      if (std::ranges::none_of(inputs, [](Value x) { return x && is_foreign(x.type()); })) throw;
      return false;
    }
  }

  std::vector<Value> build(const FileOperator& entry, std::vector<Value> inputs, const std::vector<Type>& declared) {
    Operation operation = entry.operation;
    operation.subgraphs = read_subgraphs(entry, inputs);
    if (operation.op == Op::RESHAPE && declared.size() == 1)
      settle_reshape(import_.site(), operation, inputs, source_.tensors[entry.outputs[0]].declared);
    if (import_.site()) fit_baked_sizes(*import_.site(), operation, inputs);
    settle_state(import_, operation, inputs);
    for (size_t i = 0; i < entry.inputs.size(); ++i) {
      if (inputs[i] && inputs[i].tensor().is_variable) values_[entry.inputs[i]] = inputs[i];
    }
    if (operation.op == Op::CAST && !inputs.empty() && !declared.empty()) {
      operation.options.set({"in_data_type", inputs[0].dtype()});
      operation.options.set({"out_data_type", declared[0].dtype});
    }
    if (!entry.is_understood || !try_to_infer(operation, inputs, declared))
      add_uninferred(graph_, std::move(operation), std::move(inputs), declared);
    Node& node = graph_.all_nodes().back();
    if (node.outputs().size() != declared.size()) fail("it has no outputs");
    node.version = entry.operation.version;
    node.mutating_inputs = entry.mutating_inputs;
    for (const int32_t index : entry.intermediates) {
      node.intermediates.push_back(
          graph_.add_tensor(import_.declared_type(source_.tensors[index].declared, {}), name(index)));
    }
    if (must_stay_verbatim(node)) make_verbatim(node);
    return node.outputs();
  }

  void read_operator(const FileOperator& entry) {
    SourceNode source{.op = entry.operation.name(),
                      .attributes = entry.operation.options.described(),
                      .in_main_graph = context_.call_stack.empty(),
                      .subgraph = source_.facts.index,
                      .position = entry.position,
                      .debug_index = entry.debug_index};
    std::vector<Value> inputs;
    for (const int32_t input : entry.inputs) {
      inputs.push_back(value(input));
      source.inputs.push_back(input < 0 ? "" : name(input));
    }
    std::vector<Type> declared;
    for (const int32_t output : entry.outputs) {
      const FileTensor& tensor = source_.tensors[output];
      const Type type = import_.declared_type(tensor.declared, inputs);
      declared.push_back(tensor.has_rank ? type : type.with_shape({}));
      source.outputs.push_back(name(output));
    }
    source.name =
        source.outputs.empty() || source.outputs[0].empty() ? cat(source.op, "_", entry.position) : source.outputs[0];
    const std::vector<Value> results = import_.add_source_node(graph_, std::move(source), inputs, declared,
                                                               [&] { return build(entry, inputs, declared); });
    for (size_t i = 0; i < results.size(); ++i) {
      define(entry.outputs[i], results[i]);
      const FileTensor& tensor = source_.tensors[entry.outputs[i]];
      if (tensor.has_rank) import_.reconcile(results[i], tensor.declared);
      keep_default_sizes(entry.outputs[i]);
      warn_of_unused_data(entry.outputs[i]);
    }
  }

  Context& context_;
  Import& import_;
  const FileGraph& source_;
  Graph& graph_;
  std::vector<Value> values_;
};

void read_uncalled_graphs(Context& context) {
  const std::vector<FileGraph>& graphs = context.file.graphs;
  Model& model = context.import.model();
  context.resized = false;
  // What is left for the second round is called only in a circle, which is an error.
  for (const bool may_have_callers : {false, true}) {
    for (size_t index = 1; index < graphs.size() && !model.has_errors(); ++index) {
      if (context.reached.contains(index) || graphs[index].is_cut_off) continue;
      if (graphs[index].callers > 0 && !may_have_callers) continue;
      model.uncalled_graphs.push_back(&GraphReader::read_subgraph(context, static_cast<int64_t>(index), nullptr));
    }
  }
}

void report_refusals(const File& file, Model& model) {
  constexpr size_t kMostListed = 20;
  const size_t first = model.problems.size();
  for (const std::string& refusal : file.refusals) {
    if (model.problems.size() < first + kMostListed) model.report(Severity::Unsupported, {}, refusal);
  }
}

}  // namespace

void read(const File& file, Import& import) {
  Model& model = import.model();
  model.format = file.format;
  model.description = file.description;
  model.metadata = file.metadata;
  model.unnamed_metadata = file.unnamed_metadata;
  model.zip = file.zip;
  model.data_files = file.data_files;
  report_refusals(file, model);
  for (const std::string& warning : file.warnings) model.report(Severity::Warning, {}, warning);
  Context context{file, import};
  GraphReader(context, file.graphs[0], model.main()).read_main();
  for (const FileSignature& signature : file.signatures) {
    context.resized = false;
    Graph* graph =
        signature.graph == 0 ? &model.main() : &GraphReader::read_subgraph(context, signature.graph, nullptr);
    model.signatures.push_back({signature.key, graph, signature.inputs, signature.outputs});
  }
  read_uncalled_graphs(context);
  import.finish();
}

}  // namespace circlet::circle
