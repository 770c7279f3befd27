// How the structs of requests.h and reports.h map to JSON. Their members are found by reflection, so a struct is the
// only place that lists them.
#pragma once

#include <boost/pfr/core.hpp>
#include <boost/pfr/core_name.hpp>

#include "api/reports.h"
#include "api/requests.h"

namespace circlet::json {

// An enum's strings, in the order of its enumerators.
using Names = std::vector<std::string_view>;
inline Names names_of(Format) { return {"onnx", "circle", "tflite"}; }
inline Names names_of(TargetName) { return {"litert", "litert-gpu", "tflite-micro", "onert", "one"}; }
inline Names names_of(IoLayout) { return {"nhwc"}; }
inline Names names_of(ModelStage) { return {"source", "converted"}; }
inline Names names_of(Scheme) { return {kSchemeNames.begin(), kSchemeNames.end()}; }
inline Names names_of(Granularity) { return {"channel", "layer"}; }
inline Names names_of(QuantizationReport::Rating) { return {"good", "fair", "poor", "unmeasured"}; }
inline Names names_of(Side) { return {"input", "output"}; }
inline Names names_of(ProblemInfo::Level) { return {"note", "warning", "error"}; }
inline Names names_of(ConvertReport::Layout) { return {"inline", "external"}; }
inline Names names_of(OutputVerdict::Outcome) { return {"same", "differs", "uninformative"}; }
inline Names names_of(VerifyReport::Verdict) { return {"verified", "differs", "inconclusive"}; }

template <class T, template <class...> class Template>
constexpr bool kIsA = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIsA<Template<Arguments...>, Template> = true;

// A range of (name, value) pairs, which JSON has as an object.
template <class T>
concept IsByName = std::ranges::range<T> && kIsA<std::ranges::range_value_t<T>, std::pair>;

// A member of one of these types has no key: its own members stand beside the others, as with `extends` in TypeScript.
template <class T>
constexpr bool kIsExtended =
    std::same_as<T, ShapeRequest> || std::same_as<T, EditOptions> || std::same_as<T, QuantizeOptions> ||
    std::same_as<T, OptimizeOptions> || std::same_as<T, TensorInfo>;

// `input_shapes` is "inputShapes", and `operator_` is "operator".
std::string key_of(std::string_view member);

// Calls `visit(key, member)` for each member that JSON has.
template <class Struct, class Visit>
void for_each_field(Struct& object, const Visit& visit) {
  using Plain = std::remove_const_t<Struct>;
  static const std::vector<std::string> kKeys = [] {
    std::vector<std::string> keys;
    for (const std::string_view name : boost::pfr::names_as_array<Plain>()) keys.push_back(key_of(name));
    return keys;
  }();
  boost::pfr::for_each_field(object, [&]<class Member>(Member& member, size_t index) {
    if constexpr (kIsExtended<std::remove_const_t<Member>>)
      for_each_field(member, visit);
    else if constexpr (!std::same_as<std::remove_const_t<Member>, Calibration> &&
                       !std::same_as<std::remove_const_t<Member>, LayerSchemes>)
      visit(kKeys[index], member);
  });
}

}  // namespace circlet::json
