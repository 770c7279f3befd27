#include "api/run.h"

#include <nlohmann/json.hpp>

#include "api/trial.h"
#include "formats/shape_request.h"
#include "run/inputs.h"

namespace circlet {
namespace {

// A type that Circle lacks is computed in another, but the user's arrays have the source's.
Array as_interface_type(const Model& model, Value input, const Array& array) {
  const auto source = std::ranges::find(model.source_tensors, input.name(), &SourceTensor::name);
  const bool has_source_type = source != model.source_tensors.end() && source->dtype == to_text(array.dtype());
  return has_source_type ? array.cast(input.dtype()) : array;
}

std::vector<Array> inputs_for(const Model& model, const Json& request, const NamedArrays& given) {
  const std::vector<Value>& inputs = model.main().inputs();
  std::vector<std::string> names;
  for (const Value input : inputs) names.push_back(input.name());
  std::vector<Array> arrays(inputs.size());
  for (const auto& [name, array] : given) {
    const size_t index = find_tensor(name, names, "input");
    if (arrays[index]) misuse("input '", names[index], "' is given twice");
    arrays[index] = as_interface_type(model, inputs[index], array);
  }
  return fill_inputs(model, std::move(arrays), whole_number(request, "seed", 0));
}

Json with_shapes_of(Json request, const NamedArrays& arrays) {
  for (const auto& [name, array] : arrays) request["inputShapes"][name] = array.dims();
  return request;
}

std::unique_ptr<Model> load_for(const Session& session, const Json& request, const NamedArrays& given) {
  try {
    return session.load(request);
  } catch (const Error&) {
    // Some nodes can be lowered only once their sizes are known.
    if (given.empty()) throw;
    return session.load(with_shapes_of(request, given));
  }
}

Trial trial_for(const Session& session, const Json& request, const NamedArrays& given) {
  const Json stage = request.value("stage", Json("source"));
  if (stage != "source" && stage != "converted")
    misuse("the stage is ", dump(stage), "; it can be source or converted");
  return stage == "source" ? Trial::of_source(session, request, given) : Trial::of_converted(session, request, given);
}

std::vector<OperatorTime> slowest_first(const std::map<std::string, OperatorTime>& times) {
  std::vector<OperatorTime> sorted;
  for (const auto& [name, time] : times) sorted.push_back({name, time.count, time.seconds});
  std::ranges::sort(sorted, std::greater(), &OperatorTime::seconds);
  return sorted;
}

}  // namespace

int64_t whole_number(const Json& request, const char* key, int64_t least) {
  const Json value = request.value(key, Json(least));
  if (!value.is_number_integer() || value < least)
    misuse(key, " is ", dump(value), "; it must be a whole number, at least ", least);
  return value.get<int64_t>();
}

Trial::Trial(std::unique_ptr<Model> loaded, std::vector<Array> arrays, bool is_rewritten)
    : model(std::move(loaded)), inputs(std::move(arrays)) {
  const auto add = [&](const std::string& name, Value x) {
    if (x && x.producer() && !x.producer()->is_erased() && !name.empty()) computed_.try_emplace(name, x);
  };
  for (const Output& output : model->main().outputs()) add(output.name, output.value);
  for (Tensor& tensor : model->main().all_tensors()) add(tensor.name, Value(&tensor));
  if (is_rewritten) return;
  for (const SourceTensor& tensor : model->source_tensors) add(tensor.name, tensor.value);
}

Trial Trial::of_source(const Session& session, const Json& request, const NamedArrays& given) {
  std::unique_ptr<Model> model = load_for(session, request, given);
  std::vector<Array> inputs = inputs_for(*model, request, given);
  if (!std::ranges::all_of(model->main().inputs(), [](Value x) { return x.type().is_fixed(); })) {
    // With the sizes put in, the shape check explains those that do not work.
    Json bound = request;
    bound.erase("dims");
    bound["inputShapes"] = Json::object();
    for (size_t i = 0; i < inputs.size(); ++i)
      bound["inputShapes"][model->main().inputs()[i].name()] = inputs[i].dims();
    model = session.load(bound);
  }
  return {std::move(model), std::move(inputs), false};
}

Trial Trial::of_converted(const Session& session, const Json& request, const NamedArrays& given) {
  std::unique_ptr<Model> model = session.load_optimized(request);
  std::vector<Array> inputs = inputs_for(*model, request, given);
  if (const std::optional<Condition> broken = broken_condition(*model, inputs))
    fail("the model does not work at these input sizes; ", broken->complaint());
  return {std::move(model), std::move(inputs), true};
}

Value Trial::computed(const std::string& name) const {
  const auto found = computed_.find(name);
  return found == computed_.end() ? Value() : found->second;
}

NamedArrays Trial::named_inputs() const {
  NamedArrays named;
  for (size_t i = 0; i < inputs.size(); ++i) named.push_back({model->main().inputs()[i].name(), inputs[i]});
  return named;
}

RunResult Trial::run(const std::vector<std::string>& keep, const Progress& progress, int64_t repeats) const {
  std::map<Value, Array> kept;
  for (const std::string& name : keep) kept[computed(name)] = {};
  std::map<std::string, OperatorTime> times;
  double total = 0;
  const auto on_node = [&](const Node& node, std::span<const Array> results, double seconds) {
    OperatorTime& time = times[node.name()];
    ++time.count;
    time.seconds += seconds;
    total += seconds;
    for (size_t i = 0; i < results.size(); ++i) {
      if (const auto wanted = kept.find(node.output(i)); wanted != kept.end()) wanted->second = results[i];
    }
  };

  Executor executor(*model, repeats > 1 ? RunLimits() : RunLimits::for_one_run(*model));
  RunResult result{named_inputs()};
  std::vector<Array> outputs;
  for (int64_t round = 0; round < repeats; ++round, times.clear(), total = 0) {
    outputs = executor.run(inputs, {on_node, progress});
    if (round > 0 && total >= result.seconds) continue;
    result.seconds = total;
    result.operators = slowest_first(times);
  }
  for (size_t i = 0; i < outputs.size(); ++i) result.outputs.push_back({model->main().outputs()[i].name, outputs[i]});
  for (const std::string& name : keep) {
    if (const Array& array = kept[computed(name)]) result.kept.push_back({name, array});
  }
  return result;
}

RunResult run_model(const Session& session, const Json& request, const NamedArrays& given, const Progress& progress) {
  std::vector<std::string> keep;
  for (const Json& name : request.value("keep", Json::array())) {
    if (!name.is_string()) misuse("keep lists the names of tensors, and ", dump(name), " is none");
    keep.push_back(name.get<std::string>());
  }
  const int64_t repeats = whole_number(request, "repeat", 1);
  return trial_for(session, request, given).run(keep, progress, repeats);
}

}  // namespace circlet
