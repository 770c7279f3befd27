// Holds a converted model against its source, and on a mismatch finds where it begins.
#include <cmath>
#include <nlohmann/json.hpp>

#include "api/trial.h"
#include "ops/encoding.h"
#include "run/inputs.h"

namespace circlet {
namespace {

constexpr double kTolerance = 1e-3;
constexpr double kHalfPrecisionTolerance = 1e-2;
// An inner tensor is held to a tighter bound than the outputs, since later layers can amplify its error.
constexpr double kInnerShare = 0.1;
// The inner tensors that one run keeps, on each side.
constexpr uint64_t kKeptBytes = 128 << 20;
constexpr std::string_view kTransposed = "/transposed_";

Array channels_last(const Array& array) {
  return array.rank() == 4 ? Constant(array).transposed({0, 2, 3, 1}).load() : array;
}

const Array* find_array(const NamedArrays& arrays, const std::string& name) {
  const auto found = std::ranges::find(arrays, name, &NamedArray::name);
  return found == arrays.end() ? nullptr : &found->array;
}

struct Judgement {
  Difference difference;
  double tolerance;
  bool agrees;
};

// Quantized values may be one step apart, floats within the tolerance, and other integers not at all.
Judgement judge(const Array& expected, const Type& expected_type, const Array& actual, const Type& actual_type,
                double tolerance) {
  const auto real = [](const Array& array, const Type& type) {
    return type.is_quantized() ? dequantized(array, type).load() : array;
  };
  const Difference difference = compare(real(expected, expected_type), real(actual, actual_type));
  double step = 0;
  for (const Type* type : {&expected_type, &actual_type}) {
    if (type->is_quantized()) step = std::max<double>(step, std::ranges::max(type->quantization->scales));
  }
  if (!expected_type.is_quantized() && (is_integer(expected.dtype()) || expected.dtype() == DType::BOOL)) tolerance = 0;
  if (is_float(expected.dtype()) && bit_width(expected.dtype()) == 16)
    tolerance = std::max(tolerance, kHalfPrecisionTolerance);
  return {difference, tolerance, difference.error <= tolerance || difference.largest_gap <= step * (1 + kTolerance)};
}

Json error_json(double error) { return std::isfinite(error) ? Json(error) : Json(); }

// A tensor of the converted model that stands for one of the source, perhaps with its axes in another order.
struct Twin {
  std::string source_name, name;
  Permutation order;
};

class Verification {
 public:
  Verification(Trial reference, std::unique_ptr<Model> candidate, bool is_rewritten, const Json& request,
               const Progress& progress)
      : reference_(std::move(reference)),
        candidate_(std::move(candidate), {}, is_rewritten),
        nhwc_(request.contains("ioLayout")),
        progress_(progress) {
    const Json tolerance = request.value("tolerance", Json(kTolerance));
    if (!tolerance.is_number() || tolerance < 0)
      misuse("the tolerance is ", dump(tolerance), "; it must be a number, at least 0");
    tolerance_ = tolerance.get<double>();
    feed(reference_.inputs);
  }

  void feed(std::vector<Array> inputs) {
    const std::vector<Value>& ports = candidate_.model->main().inputs();
    reference_.inputs = inputs;
    for (size_t i = 0; i < std::min(inputs.size(), ports.size()); ++i) {
      const Array turned = channels_last(inputs[i]);
      if (nhwc_ && fits(turned, ports[i].type())) inputs[i] = turned;
    }
    candidate_.inputs = std::move(inputs);
  }

  // An output that is the same everywhere still tells something if it has changed since the last call.
  Json compare_outputs() {
    const std::vector<Output>& ports = candidate_.model->main().outputs();
    if (ports.empty()) fail("the converted model has no outputs to compare");
    std::vector<std::string> names;
    for (const Output& port : ports) names.push_back(port.name);
    const RunResult want = reference_.run(names, progress_);
    const RunResult got = candidate_.run({}, progress_);
    previous_.resize(ports.size());
    Json outputs = Json::array();
    for (size_t i = 0; i < ports.size(); ++i) {
      // By position where it can be, since names may repeat; a rewrite may also make inner tensors the outputs.
      const bool in_place =
          i < want.outputs.size() && (want.outputs[i].name == names[i] || !find_array(want.kept, names[i]));
      const Array* expected = in_place ? &want.outputs[i].array : find_array(want.kept, names[i]);
      if (!expected) fail("the converted model has the output '", names[i], "', which the source lacks");
      const Value source = in_place ? reference_.model->main().outputs()[i].value : reference_.computed(names[i]);
      outputs.push_back(
          compare_output(names[i], source, *expected, ports[i].value, got.outputs[i].array, previous_[i]));
    }
    return outputs;
  }

  const std::vector<Output>& source_outputs() const { return reference_.model->main().outputs(); }
  const Model& source() const { return *reference_.model; }

  Json find_origin() {
    const std::vector<Twin> twins = twins_in_order();
    for (auto first = twins.begin(); first != twins.end();) {
      std::vector<std::string> source_names;
      std::vector<std::string> names;
      auto end = first;
      for (uint64_t bytes = 0; end != twins.end() && bytes < kKeptBytes; ++end) {
        const Type& type = reference_.computed(end->source_name).type();
        bytes += type.is_fixed() ? packed_bytes(type.dtype, element_count(to_dims(*type.shape))) : kKeptBytes / 64;
        source_names.push_back(end->source_name);
        names.push_back(end->name);
      }
      const NamedArrays want = reference_.run(source_names, progress_).kept;
      const NamedArrays got = candidate_.run(names, progress_).kept;
      for (; first != end; ++first) {
        if (Json origin = compare_twin(*first, *find_array(want, first->source_name), *find_array(got, first->name));
            !origin.is_null())
          return origin;
      }
    }
    return {};
  }

 private:
  Json compare_output(const std::string& name, Value source, const Array& expected, Value port, const Array& actual,
                      Array& previous) const {
    const Array turned = channels_last(expected);
    const bool is_turned = nhwc_ && turned.dims() == actual.dims();
    const auto [difference, tolerance, agrees] =
        judge(is_turned ? turned : expected, source.type(), actual, port.type(), tolerance_);
    const double change = previous ? compare(previous, expected).largest_gap : 0;
    const bool tells =
        !source.constant() && (difference.low < difference.high || (change > 0 && std::isfinite(change)));
    previous = expected;
    Json entry{{"name", name},
               {"outcome", !agrees ? "differs"
                           : tells ? "same"
                                   : "uninformative"},
               {"error", error_json(difference.error)},
               {"tolerance", tolerance}};
    if (std::isinf(difference.error)) {
      entry["note"] = expected.dims() == actual.dims() || is_turned
                          ? "a NaN or an infinity is not matched"
                          : cat("the shape is ", actual.dims(), ", and in the source ", expected.dims());
    }
    return entry;
  }

  std::vector<Twin> twins_in_order() const {
    std::map<Value, Twin> twins;
    std::vector<std::string> names;
    for (const Tensor& tensor : candidate_.model->main().all_tensors()) names.push_back(tensor.name);
    for (const Output& output : candidate_.model->main().outputs()) names.push_back(output.name);
    for (const std::string& name : names) {
      const Value twin = candidate_.computed(name);
      const size_t suffix = reference_.computed(name) ? std::string::npos : name.rfind(kTransposed);
      Permutation order;
      for (const char digit : name.substr(suffix == std::string::npos ? name.size() : suffix + kTransposed.size()))
        order.push_back(digit - '0');
      const Value source = reference_.computed(name.substr(0, suffix));
      if (!twin || !source || !is_permutation(order)) continue;
      if (nhwc_ && twin.is_output() && order.empty() && twin.has_rank() && twin.rank() == 4) order = {0, 2, 3, 1};
      twins.try_emplace(source, name.substr(0, suffix), name, order);
    }
    std::vector<Twin> ordered;
    for (const Node* node : reference_.model->main().schedule()) {
      for (const Value output : node->outputs()) {
        if (const auto twin = twins.find(output); twin != twins.end()) ordered.push_back(twin->second);
      }
    }
    return ordered;
  }

  Json compare_twin(const Twin& twin, const Array& expected, const Array& actual) {
    const Value source = reference_.computed(twin.source_name);
    const bool permutes = !twin.order.empty() && std::ssize(twin.order) == actual.rank();
    const Array restored = permutes ? Constant(actual).transposed(inverse(twin.order)).load() : actual;
    const Type& type = candidate_.computed(twin.name).type();
    const bool only_one_has_a_scale =
        type.dtype == source.dtype() && type.is_quantized() != source.type().is_quantized();
    if ((permutes && type.is_per_axis()) || only_one_has_a_scale) return {};
    const Judgement judgement = judge(expected, source.type(), restored, type, tolerance_ * kInnerShare);
    if (judgement.agrees) {
      agreeing_.insert(source);
      return {};
    }
    Json nodes = Json::array();
    for (const uint32_t index : suspects(source)) nodes.push_back(reference_.model->source_nodes.at(index).name);
    return {{"name", twin.source_name},
            {"error", error_json(judgement.difference.error)},
            {"node", nodes.empty() ? Json() : nodes.back()},
            {"nodes", nodes}};
  }

  // The source nodes between a tensor and those before it that agree: one, unless the conversion has fused them.
  Origins suspects(Value first_wrong) const {
    Origins origins;
    std::set<const Node*> seen;
    for (std::vector<Value> pending{first_wrong}; !pending.empty();) {
      const Value x = pending.back();
      pending.pop_back();
      if (!x || !x.producer() || agreeing_.contains(x) || !seen.insert(x.producer()).second) continue;
      merge_origins(origins, x.producer()->origins);
      pending.insert(pending.end(), x.producer()->inputs().begin(), x.producer()->inputs().end());
    }
    return origins;
  }

  Trial reference_, candidate_;
  bool nhwc_;
  const Progress& progress_;
  double tolerance_ = 0;
  std::vector<Array> previous_;
  std::set<Value> agreeing_;
};

std::string verdict_of(const Json& outputs) {
  const auto any = [&](const char* outcome) {
    return std::ranges::any_of(outputs, [&](const Json& output) { return output["outcome"] == outcome; });
  };
  return any("differs") ? "differs" : any("same") ? "verified" : "inconclusive";
}

}  // namespace

Json verify(const Session& source, const Json& request, const NamedArrays& given, const Session* converted,
            const Progress& progress) {
  Verification verification(Trial::of_source(source, request, given),
                            converted ? converted->load(Json::object()) : source.load_optimized(request), !converted,
                            request, progress);
  Json outputs = verification.compare_outputs();
  if (verdict_of(outputs) == "inconclusive") {
    Json reseeded = request;
    reseeded["seed"] = whole_number(request, "seed", 0) ^ 1;
    verification.feed(Trial::of_source(source, reseeded, given).inputs);
    outputs = verification.compare_outputs();
  }
  const bool picks_outputs = dump(request.value("flags", Json())).contains("change_outputs");
  for (size_t i = outputs.size(); i < verification.source_outputs().size() && !picks_outputs; ++i) {
    outputs.push_back({{"name", verification.source_outputs()[i].name},
                       {"outcome", "differs"},
                       {"error", nullptr},
                       {"tolerance", 0},
                       {"note", "the converted model lacks it"}});
  }

  const Format format = verification.source().format;
  Json report{{"verdict", verdict_of(outputs)}, {"outputs", outputs}};
  report["compared"] = Json::array({format == Format::Onnx ? "the ONNX source as Circlet lowers it, before any rewrite"
                                                           : "the source model before any rewrite",
                                    converted ? "the converted file" : "the same model after the rewrites"});
  if (report["verdict"] == "differs") {
    if (const Json origin = verification.find_origin(); !origin.is_null()) report["origin"] = origin;
  }
  return report;
}

}  // namespace circlet
