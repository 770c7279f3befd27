#include "api/trials.h"

#include "api/pipeline.h"
#include "run/inputs.h"
#include "verify/judge.h"

namespace circlet {
namespace {

// A type that Circle lacks is computed in another, and an edit may have changed one, but the user's arrays may still
// have the source's.
Array as_interface_type(const Model& model, size_t position, const Array& array) {
  const Value input = model.main().inputs()[position];
  const InterfaceChanges& changes = model.interface_changes;
  // A target may have given a scalar an axis.
  const bool lacks_axis = array.rank() == 0 && input.type().shape == Shape{1};
  const Array shaped = lacks_axis ? array.reshaped({1}) : array;
  if (array.dtype() == input.dtype()) return shaped;
  const auto* reencoded = change_to<InterfaceChange::Reencoded>(changes, Side::Input, position);
  if (reencoded && array.dtype() == reencoded->from.dtype) return encoded_as(shaped, reencoded->from, reencoded->to);

  const auto* renamed = change_to<InterfaceChange::Renamed>(changes, Side::Input, position);
  const auto source =
      std::ranges::find(model.source_tensors, renamed ? renamed->from : input.name(), &SourceTensor::name);
  const bool has_source_type = source != model.source_tensors.end() && source->dtype == to_text(array.dtype());
  if (!has_source_type) return array;
  const Array cast = shaped.cast(input.dtype());
  const bool would_round = is_float(array.dtype()) && !is_float(input.dtype());
  return would_round && cast.to_vector<double>() != shaped.to_vector<double>() ? array : cast;
}

// A renamed input still answers to the source's name.
size_t position_of_input(const Model& model, const std::vector<std::string>& names, const std::string& name) {
  for (const InterfaceChange& change : model.interface_changes) {
    const auto* renamed = std::get_if<InterfaceChange::Renamed>(&change.what);
    if (renamed && change.side == Side::Input && renamed->from == name && !std::ranges::contains(names, name))
      return change.position;
  }
  return find_tensor(name, names, "input");
}

ShapeRequest with_shapes_of(ShapeRequest shapes, const NamedArrays& arrays) {
  for (const auto& [name, array] : arrays) {
    std::erase_if(shapes.input_shapes, [&](const RequestedShape& shape) { return shape.tensor == name; });
    RequestedShape& shape = shapes.input_shapes.emplace_back(name);
    for (const int64_t size : array.dims()) shape.sizes.push_back({.size = size});
  }
  return shapes;
}

}  // namespace

std::vector<Array> inputs_for(const Model& model, const NamedArrays& given, uint64_t seed) {
  const std::vector<std::string> names = port_names(model, Side::Input);
  std::vector<Array> arrays(names.size());
  for (const auto& [name, array] : given) {
    const size_t position = position_of_input(model, names, name);
    if (arrays[position]) misuse("input '", names[position], "' is given twice");
    arrays[position] = as_interface_type(model, position, array);
  }
  return fill_inputs(model, std::move(arrays), seed);
}

std::vector<std::string> inputs_not_among(const Model& model, const NamedArrays& given) {
  const std::vector<std::string> names = port_names(model, Side::Input);
  std::set<size_t> positions;
  for (const NamedArray& array : given) positions.insert(position_of_input(model, names, array.name));
  std::vector<std::string> others;
  for (size_t position = 0; position < names.size(); ++position) {
    if (!positions.contains(position)) others.push_back(names[position]);
  }
  return others;
}

NamedArrays named_ports(const Model& model, Side side, std::span<const Array> arrays) {
  NamedArrays named;
  for (std::string& name : port_names(model, side)) named.push_back({std::move(name), arrays[named.size()]});
  return named;
}

bool has_array_for(const NamedArrays& given, const std::string& input) {
  return std::ranges::any_of(given, [&](const NamedArray& array) { return array.name.empty() || array.name == input; });
}

Trial source_trial(const CutFile& source, const NamedArrays& given, uint64_t seed) {
  const auto load = [&](const ShapeRequest& shapes) {
    return run_pipeline(source.file, {.shapes = shapes}, {Step::Read}).model;
  };
  std::unique_ptr<Model> model;
  try {
    model = load(source.shapes);
  } catch (const Error&) {
    // Some nodes can be lowered only once their sizes are known.
    if (given.empty()) throw;
    model = load(with_shapes_of(source.shapes, given));
  }
  std::vector<Array> inputs = inputs_for(*model, given, seed);
  if (!std::ranges::all_of(model->main().inputs(), [](Value x) { return x.type().is_fixed(); })) {
    // With the sizes put in, the shape check explains those that do not work.
    model =
        load(with_shapes_of({.output_shapes = source.shapes.output_shapes}, named_ports(*model, Side::Input, inputs)));
  }
  return {std::move(model), std::move(inputs), false};
}

Trial converted_trial(std::shared_ptr<Model> model, const NamedArrays& given, uint64_t seed) {
  std::vector<Array> inputs = inputs_for(*model, given, seed);
  if (const std::optional<Condition> broken = broken_condition(*model, inputs))
    fail("the model does not work at these input sizes; ", broken->complaint());
  return {std::move(model), std::move(inputs), true};
}

void require_at_least(std::string_view key, double value, double least) {
  if (!(value >= least)) misuse(key, " is ", value, "; it must be at least ", least);
}

}  // namespace circlet
