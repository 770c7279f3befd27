#include "api/verify_inputs.h"

#include "api/pipeline.h"
#include "verify/judge.h"

namespace circlet {
namespace {

// Whether the result takes a picture's bytes for an input that holds real numbers in the source.
bool takes_bytes(const InterfaceChanges& changes, size_t position) {
  const auto* retyped = change_to<InterfaceChange::Retyped>(changes, Side::Input, position);
  const auto* reencoded = change_to<InterfaceChange::Reencoded>(changes, Side::Input, position);
  if (retyped) return is_float(retyped->from) && retyped->to == DType::UINT8;
  return reencoded && reencoded->to.dtype == DType::UINT8 &&
         change_to<InterfaceChange::Normalized>(changes, Side::Input, position);
}

}  // namespace

VerifyInputs::VerifyInputs(const ModelFile& whole, CutFile source, const ShapeRequest& shapes, const EditOptions& edits,
                           const InterfaceChanges& changes, NamedArrays given)
    : source_(std::move(source)), changes_(changes), given_(std::move(given)) {
  if (changes.empty()) return;
  const Product declared = run_pipeline(source_.file, {.shapes = source_.shapes}, {Step::Read, Demand::Nothing});
  take_in_source_form(*declared.model);
  find_head(whole, shapes, edits, *declared.model);
}

std::vector<std::string> VerifyInputs::random_ones(const Model& model) const {
  std::vector<std::string> names = head_ ? head_inputs_ : port_names(model, Side::Input);
  std::erase_if(names, [&](const std::string& name) { return has_array_for(given_, name); });
  return names;
}

void VerifyInputs::take_in_source_form(const Model& declared) {
  const std::vector<Output> inputs = ports_of(declared, Side::Input);
  for (auto& [name, array] : given_) {
    for (const InterfaceChange& change : changes_) {
      const auto* renamed = std::get_if<InterfaceChange::Renamed>(&change.what);
      const bool is_new_name = renamed && change.side == Side::Input && renamed->to == name;
      if (is_new_name && !std::ranges::contains(inputs, name, &Output::name)) name = renamed->from;
    }
    const size_t position = name.empty() ? 0 : std::ranges::find(inputs, name, &Output::name) - inputs.begin();
    if (position >= inputs.size() || array.dtype() != DType::UINT8 || !takes_bytes(changes_, position)) continue;
    const Array reals = to_source_port(changes_, Side::Input, position, array.cast(DType::FLOAT32));
    array = encoded_as(reals, {reals.dtype()}, inputs[position].value.type());
  }
}

void VerifyInputs::find_head(const ModelFile& whole, const ShapeRequest& shapes, const EditOptions& edits,
                             const Model& declared) {
  std::vector<std::string> inner;
  for (const InterfaceChange& change : changes_) {
    const auto* moved = std::get_if<InterfaceChange::Moved>(&change.what);
    if (moved && change.side == Side::Input && !moved->source_position) inner.push_back(moved->tensor);
  }
  const auto is_given = [&](const std::string& name) { return has_array_for(given_, name); };
  if (inner.empty() || std::ranges::any_of(inner, is_given)) return;
  try {
    const std::vector<std::string> names = port_names(declared, Side::Input);
    const auto has_own_shape = [&](const RequestedShape& shape) {
      return std::ranges::contains(inner, shape.tensor) || (shape.tensor.empty() && names.size() == 1);
    };
    if (std::ranges::any_of(shapes.input_shapes, has_own_shape)) fail("they are given shapes of their own");
    CutFile head = part_before_cut(whole, shapes, edits, names);
    const std::unique_ptr<Model> model = run_pipeline(head.file, {.shapes = head.shapes}, {Step::Read}).model;
    head_inputs_ = port_names(*model, Side::Input);
    head_ = std::move(head);
    assumptions_.push_back(
        cat("Both sides got ", quoted_list(inner), " as the source computes ", inner.size() == 1 ? "it." : "them."));
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    assumptions_.push_back(cat("The new inputs have random values, and not the source's: ",
                               replaced(std::string(reason.substr(0, reason.find("\nTo "))), "\n ", ""), "."));
  }
}

NamedArrays VerifyInputs::arrays(uint64_t seed) const {
  if (!head_) return given_;
  const Trial head = source_trial(*head_, given_, seed);
  return named_ports(*head.model, Side::Output, head.run({}, {}).outputs);
}

// Random values lie between -1 and 1, of which bytes would keep next to nothing.
void VerifyInputs::spread_random_bytes(const Model& model, const NamedArrays& arrays,
                                       std::vector<Array>& inputs) const {
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Value input = model.main().inputs()[position];
    if (has_array_for(arrays, input.name()) || !is_float(input.dtype()) || !takes_bytes(changes_, position)) continue;
    std::vector<float> bytes = inputs[position].to_vector<float>();
    for (float& number : bytes) number = (number + 1) * UINT8_MAX / 2;
    Array raw = Array::of(bytes, inputs[position].dims());
    if (const auto* normalized = change_to<InterfaceChange::Normalized>(changes_, Side::Input, position))
      raw = to_source_port({{Side::Input, 0, *normalized}}, Side::Input, 0, raw);
    inputs[position] = raw.cast(input.dtype());
  }
}

Trial VerifyInputs::trial(uint64_t seed) const {
  const NamedArrays known = arrays(seed);
  Trial trial = source_trial(source_, known, seed);
  spread_random_bytes(*trial.model, known, trial.inputs);
  return trial;
}

std::vector<Array> VerifyInputs::values(const Model& model, uint64_t seed) const {
  const NamedArrays known = arrays(seed);
  std::vector<Array> inputs = inputs_for(model, known, seed);
  spread_random_bytes(model, known, inputs);
  return inputs;
}

}  // namespace circlet
