#include "api/cut_file.h"

#include <algorithm>

#include "api/explain.h"
#include "api/obstacles.h"
#include "edit/cut/frozen.h"
#include "edit/cut/plan.h"

namespace circlet {
namespace {

using namespace edits;

std::vector<TensorId> tensors_named(const Outline& outline, const std::vector<std::string>& names, Side side) {
  std::vector<TensorId> tensors;
  for (const std::string& name : names) {
    const TensorId tensor = tensor_named(outline, name);
    if (std::ranges::contains(tensors, tensor)) misuse("'", name, "' is named twice as an ", side);
    tensors.push_back(tensor);
  }
  return tensors;
}

// A name may hold commas itself, so the longest run of pieces that names a tensor is taken first.
std::vector<TensorId> tensors_in_list(const Outline& outline, std::span<const std::string> pieces) {
  std::vector<TensorId> tensors;
  while (!pieces.empty()) {
    size_t count = pieces.size();
    while (count > 1 && !std::ranges::contains(outline.names, join(pieces.first(count), ","))) --count;
    tensors.push_back(tensor_named(outline, join(pieces.first(count), ",")));
    pieces = pieces.subspan(count);
  }
  return tensors;
}

bool uses_symbol(const std::vector<RequestedShape>& shapes, const std::string& symbol) {
  return std::ranges::any_of(shapes, [&](const RequestedShape& shape) {
    return std::ranges::contains(shape.sizes, symbol, &RequestedSize::symbol);
  });
}

RequestedShape request_for(const std::string& name, const Shape& shape) {
  RequestedShape request{name};
  for (const Size& size : shape) {
    const bool is_symbol = size.atom() && size.atom()->kind == Atom::Kind::Symbol;
    request.sizes.push_back({size.is_constant() ? size.value() : -1, is_symbol ? size.atom()->name : ""});
  }
  return request;
}

// The part of a file that computes some tensors, read as it is declared and at the user's shapes.
class Head {
 public:
  Head(const CutFile& source, const Outline& outline, const std::vector<TensorId>& tensors)
      : names_(names_of(outline, tensors)),
        file_(source.file.with_cut(outline,
                                   {.inputs = outline.inputs,
                                    .outputs = tensors,
                                    .keeps_node = needs_of(outline, tensors, TensorSet(outline.names.size())).nodes})),
        declared_(file_.read({})) {
    share_out(source.shapes, names_of(outline, outline.inputs));
  }

  // What the user asks of the file's own inputs, and what is left for the file after the cut.
  ShapeRequest before, after;

  const Model& declared() const { return *declared_; }

  // Null until read().
  Value sized(size_t index) const { return sized_->main().outputs()[index].value; }

  // Reads it at the user's shapes, and asks the tensors' shapes of the file after the cut.
  void read() {
    sized_ = file_.read(before);
    const auto is_bad_request = [](const Problem& problem) {
      return problem.severity == Severity::Error && !problem.source_node;
    };
    bool has_failed = std::ranges::any_of(sized_->problems, is_bad_request);
    for (size_t i = 0; i < names_.size(); ++i) {
      if (std::ranges::contains(after.input_shapes, names_[i], &RequestedShape::tensor)) continue;
      has_failed = has_failed || sized(i).tensor().failed;
      if (sized(i).has_rank()) after.input_shapes.push_back(request_for(names_[i], sized(i).shape()));
    }
    if (!has_failed) return;
    explain_errors(*sized_, file_, before);
    require_no_errors(*sized_);
  }

 private:
  void share_out(const ShapeRequest& shapes, const std::vector<std::string>& inputs) {
    after.output_shapes = shapes.output_shapes;
    for (RequestedShape shape : shapes.input_shapes) {
      if (shape.tensor.empty() && names_.size() == 1) shape.tensor = names_[0];
      const bool is_for_the_file = shape.tensor.empty() || std::ranges::contains(inputs, shape.tensor);
      (is_for_the_file ? before : after).input_shapes.push_back(std::move(shape));
    }
    for (const RequestedDim& dim : shapes.dims) {
      const bool is_known =
          declared_->dimension_names.contains(dim.first) || uses_symbol(before.input_shapes, dim.first);
      if (is_known) before.dims.push_back(dim);
      if (!is_known || uses_symbol(after.input_shapes, dim.first)) after.dims.push_back(dim);
    }
    // An output's shape may use a symbol that no input of the cut has.
    for (RequestedShape& shape : after.output_shapes) {
      for (RequestedSize& size : shape.sizes) {
        const auto dim = std::ranges::find(before.dims, size.symbol, &RequestedDim::first);
        if (dim != before.dims.end()) size = {.size = dim->second};
      }
    }
  }

  std::vector<std::string> names_;
  ModelFile file_;
  std::unique_ptr<Model> declared_, sized_;
};

const SourceTensor& source_tensor(const Model& model, const std::string& name) {
  const auto found = std::ranges::find(model.source_tensors, name, &SourceTensor::name);
  if (found == model.source_tensors.end() || !found->value || !dtype_named(found->dtype))
    unsupported("'", name, "' is no tensor of plain numbers, so it can be neither frozen nor made an input");
  return *found;
}

class Cutter {
 public:
  Cutter(CutFile source, const EditOptions& edits) : current_(std::move(source)), edits_(edits) {}

  CutFile take() { return std::move(current_); }
  std::vector<Problem> remarks;

  // Freezes the inputs that the file has by now, and returns the other values.
  ByName<Numbers> freeze(ByName<Numbers> values) {
    if (values.empty()) return {};
    const Outline outline = current_.file.outline();
    const std::vector<std::string> inputs = names_of(outline, outline.inputs);
    ByName<Numbers> others;
    std::map<size_t, Numbers> by_position;
    for (auto& [name, value] : values) {
      if (!std::ranges::contains(inputs, name) && std::ranges::contains(edits_.new_inputs, name))
        others.emplace_back(name, std::move(value));
      else if (!by_position.emplace(find_tensor(name, inputs, "input"), std::move(value)).second)
        misuse("'", name, "' is frozen twice");
    }
    if (by_position.empty()) return others;

    Cut cut{.outputs = outline.outputs, .keeps_node = std::vector<bool>(outline.nodes.size(), true)};
    Head open(current_, outline, outline.inputs);
    open.read();
    // The values' sizes hold for the other inputs too, where they have the same names.
    Head head(current_, outline, outline.inputs);
    for (const auto& [position, value] : by_position) {
      const std::string& name = inputs[position];
      Type type = open.sized(position).type();
      type.dtype = dtype_named(source_tensor(open.declared(), name).dtype).value();
      const Constant data = frozen_constant(value, name, type);
      head.before.input_shapes.push_back(request_for(name, to_shape(data.dims())));
      cut.constants.emplace(outline.inputs[position], data);
      frozen_.insert(name);
    }
    head.read();
    std::erase_if(head.after.input_shapes, [&](const RequestedShape& shape) { return frozen_.contains(shape.tensor); });
    std::ranges::copy_if(outline.inputs, std::back_inserter(cut.inputs),
                         [&](TensorId input) { return !cut.constants.contains(input); });
    current_ = {current_.file.with_cut(outline, cut), head.after};
    return others;
  }

  void cut(const std::vector<std::string>& one_outputs) {
    if (edits_.new_inputs.empty() && edits_.new_outputs.empty() && one_outputs.empty()) return;
    const Outline outline = current_.file.outline();
    Cut cut{.outputs = outline.outputs, .inherits_keys = !one_outputs.empty()};
    if (!edits_.new_outputs.empty()) cut.outputs = tensors_named(outline, edits_.new_outputs, Side::Output);
    if (!one_outputs.empty()) cut.outputs = tensors_in_list(outline, one_outputs);
    cut.inputs = one_outputs.empty() || !edits_.new_inputs.empty() ? inputs_for(outline, cut.outputs) : outline.inputs;

    Head head(current_, outline, cut.inputs);
    const bool follows_the_head = head.after.input_shapes.empty() && head.after.dims.empty();
    if (follows_the_head) keep_sizes_as_constants(outline, head.before, cut);
    require_sources(outline, cut);
    TensorSet given = set_of(outline, cut.inputs);
    for (const auto& [tensor, data] : cut.constants) given[tensor] = true;
    const Needs needed = needs_of(outline, cut.outputs, given);
    cut.keeps_node = needed.nodes;
    for (const TensorId input : cut.inputs) {
      if (std::ranges::contains(outline.inputs, input)) continue;
      cut.inner_inputs.emplace(input, declaration_of(head.declared(), outline.names[input]));
      if (!needed.tensors[input]) warn(cat("no output needs the new input '", outline.names[input], "'"));
    }
    head.read();
    current_ = {current_.file.with_cut(outline, cut), head.after};
  }

 private:
  void warn(std::string message) { remarks.push_back({.severity = Severity::Warning, .message = std::move(message)}); }

  // Without a list of them, an input goes only if it served the part that is cut off.
  std::vector<TensorId> inputs_for(const Outline& outline, const std::vector<TensorId>& outputs) const {
    std::vector<std::string> names = edits_.new_inputs;
    std::erase_if(names, [&](const std::string& name) { return frozen_.contains(name); });
    if (!edits_.new_inputs.empty()) return tensors_named(outline, names, Side::Input);
    const TensorSet none(outline.names.size());
    const TensorSet before = needs_of(outline, outline.outputs, none).tensors;
    const TensorSet after = needs_of(outline, outputs, none).tensors;
    std::vector<TensorId> inputs = outline.inputs;
    std::erase_if(inputs, [&](TensorId input) { return before[input] && !after[input]; });
    return inputs;
  }

  // A Reshape after the cut often takes its sizes from a tensor before it. At fixed shapes those are constants.
  void keep_sizes_as_constants(const Outline& outline, const ShapeRequest& shapes, Cut& cut) const {
    TensorSet given = set_of(outline, cut.inputs);
    const Needs needed = needs_of(outline, cut.outputs, given);
    std::vector<TensorId> missing = outline.inputs;
    std::erase_if(missing, [&](TensorId input) { return given[input] || !needed.tensors[input]; });
    if (missing.empty()) return;

    const TensorSet sourceless = downstream_of(outline, set_of(outline, missing), needed.nodes, given);
    const std::unique_ptr<Model> whole = current_.file.read(shapes);
    std::unordered_map<std::string_view, const SourceTensor*> tensors;
    for (const SourceTensor& tensor : whole->source_tensors) tensors.emplace(tensor.name, &tensor);
    for (TensorId id = 0; id < sourceless.size(); ++id) {
      const auto found = sourceless[id] ? tensors.find(outline.names[id]) : tensors.end();
      const Value x = found == tensors.end() ? Value() : found->second->value;
      const bool is_plain = x && x.type().is_fixed() && found->second->dtype == to_text(x.dtype());
      if (const std::optional<Dims> sizes = is_plain && is_integer(x.dtype()) ? x.integers() : std::nullopt)
        cut.constants.emplace(id, Array::of(*sizes, to_dims(x.shape())).cast(x.dtype()));
    }
  }

  // Equal sizes get one symbol, in whichever inputs they are.
  DeclaredTensor declaration_of(const Model& head, const std::string& name) {
    const SourceTensor& tensor = source_tensor(head, name);
    DeclaredTensor declared{.name = name, .dtype = dtype_named(tensor.dtype).value()};
    if (tensor.has_guessed_type) {
      const auto stated = std::ranges::find(edits_.input_types, name, &EdgeTypes::value_type::first);
      if (stated != edits_.input_types.end())
        declared.dtype = dtype_named(lower_case(trimmed(stated->second))).value_or(declared.dtype);
      else
        warn(cat("the file does not say which type '", name, "' has, so it is taken to be ", declared.dtype,
                 "; --input-type with its name sets another"));
    }
    if (!tensor.value.has_rank()) return declared;
    declared.shape.emplace();
    for (const RequestedSize& size : request_for(name, tensor.value.shape()).sizes) {
      const size_t axis = declared.shape->size();
      DeclaredSize& added = declared.shape->emplace_back(size.size, size.symbol);
      if (added.size < 0 && added.symbol.empty())
        added.symbol = symbols_.try_emplace(tensor.value.shape()[axis], cat(name, "_dim", axis)).first->second;
    }
    return declared;
  }

  CutFile current_;
  const EditOptions& edits_;
  std::set<std::string> frozen_;
  std::map<Size, std::string, SizeOrder> symbols_;
};

void record_moves(std::vector<std::string> before, const std::vector<std::string>& after, Side side,
                  InterfaceChanges& changes) {
  std::set<size_t> taken;
  for (size_t position = 0; position < after.size(); ++position) {
    InterfaceChange::Moved moved{.tensor = after[position]};
    for (size_t old = 0; old < before.size() && !moved.source_position; ++old) {
      if (before[old] == after[position] && taken.insert(old).second) moved.source_position = old;
    }
    changes.push_back({side, position, std::move(moved)});
  }
}

}  // namespace

CutFile cut_file(const ModelFile& file, const ShapeRequest& shapes, const EditOptions& edits,
                 const std::vector<std::string>& one_outputs) {
  if (!edits.cuts() && one_outputs.empty()) return {file, shapes};
  if (!edits.new_outputs.empty() && !one_outputs.empty()) misuse("give either --new-output or --change_outputs");
  Cutter cutter({file, shapes}, edits);
  const ByName<Numbers> inner_values = cutter.freeze(edits.freeze);
  cutter.cut(one_outputs);
  cutter.freeze(inner_values);
  CutFile result = cutter.take();

  const Outline before = file.outline();
  const Outline after = result.file.outline();
  const auto inputs = std::pair(names_of(before, before.inputs), names_of(after, after.inputs));
  const auto outputs = std::pair(names_of(before, before.outputs), names_of(after, after.outputs));
  InterfaceChanges changes;
  if (inputs.first != inputs.second) record_moves(inputs.first, inputs.second, Side::Input, changes);
  if (outputs.first != outputs.second || !one_outputs.empty())
    record_moves(outputs.first, outputs.second, Side::Output, changes);
  std::vector<std::string> unneeded = inputs.first;
  std::erase_if(unneeded, [&](const std::string& name) {
    return std::ranges::contains(inputs.second, name) ||
           std::ranges::contains(edits.freeze, name, &ByName<Numbers>::value_type::first);
  });
  if (!unneeded.empty() && edits.new_inputs.empty()) {
    cutter.remarks.push_back({.severity = Severity::Note,
                              .message = cat("the cut leaves out ", quoted_list(unneeded), ", as no output needs it")});
  }
  result.file.add_record(std::move(changes), std::move(cutter.remarks));
  return result;
}

CutFile part_before_cut(const ModelFile& file, const ShapeRequest& shapes, const EditOptions& edits,
                        const std::vector<std::string>& cut_inputs) {
  const Outline outline = file.outline();
  const std::vector<std::string> inputs = names_of(outline, outline.inputs);
  EditOptions before{.new_outputs = cut_inputs};
  for (const auto& entry : edits.freeze) {
    if (entry.first.empty() || std::ranges::contains(inputs, entry.first)) before.freeze.push_back(entry);
  }
  return cut_file(file, {.input_shapes = shapes.input_shapes, .dims = shapes.dims}, before);
}

}  // namespace circlet
