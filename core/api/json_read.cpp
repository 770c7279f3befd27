#include <nlohmann/json.hpp>

#include "api/json.h"
#include "api/json_fields.h"

namespace circlet {
namespace json {
namespace {

using Given = nlohmann::ordered_json;

template <class... Parts>
[[noreturn]] void refuse(std::string_view key, const Given& given, const Parts&... expectation) {
  misuse(key, " is ", given.dump(), "; it ", expectation...);
}

std::vector<RequestedSize> sizes_from(const Given& given) {
  if (given.is_string()) return parse_shape(given.get<std::string>());
  if (!given.is_array()) misuse(given.dump(), " is not a shape: give a list of sizes, or text such as \"1x3x224x224\"");
  std::string text;
  for (const Given& size : given) text += (size.is_string() ? size.get<std::string>() : size.dump()) + ",";
  return parse_shape(cat("[", text, "]"));
}

template <class T>
T read_value(std::string_view key, const Given& given) {
  if constexpr (kIsA<T, std::optional>) {
    return read_value<typename T::value_type>(key, given);
  } else if constexpr (std::same_as<T, bool>) {
    return given != false;
  } else if constexpr (std::same_as<T, int64_t>) {
    if (!given.is_number_integer()) refuse(key, given, "must be a whole number");
    return given.get<T>();
  } else if constexpr (std::same_as<T, double>) {
    if (!given.is_number()) refuse(key, given, "must be a number");
    return given.get<T>();
  } else if constexpr (std::same_as<T, std::string>) {
    if (!given.is_string()) refuse(key, given, "must be text");
    return given.get<T>();
  } else if constexpr (std::is_enum_v<T>) {
    const Names names = names_of(T());
    const auto found = std::ranges::find(names, given.is_string() ? given.get<std::string>() : "");
    if (found == names.end()) refuse(key, given, "can be ", join(names, " or "));
    return static_cast<T>(found - names.begin());
  } else if constexpr (std::same_as<T, std::vector<std::string>>) {
    T list;
    for (const Given& item : given) list.push_back(read_value<std::string>(cat("an item of ", key), item));
    return list;
  } else {
    if (!given.is_object()) refuse(key, given, "must be an object, by name");
    T by_name;
    for (const auto& [name, item] : given.items()) {
      if constexpr (std::same_as<T, std::vector<RequestedShape>>)
        by_name.push_back({name, sizes_from(item)});
      else if constexpr (std::same_as<T, ByName<std::string>>)
        by_name.emplace_back(name, read_value<std::string>(cat(key, " of '", name, "'"), item));
      else if constexpr (std::same_as<T, ByName<Numbers>>)
        by_name.emplace_back(name, Numbers{.text = item.is_string() ? item.template get<std::string>() : item.dump()});
      else
        by_name.emplace_back(name, read_value<int64_t>(cat("the dimension '", name, "'"), item));
    }
    return by_name;
  }
}

template <class... Requests>
std::vector<std::string> keys_of() {
  std::vector<std::string> keys;
  const auto add_keys = [&](const auto& request) {
    for_each_field(request, [&](const std::string& key, const auto&) { keys.push_back(key); });
  };
  (add_keys(Requests()), ...);
  return keys;
}

std::vector<ProblemInfo> warnings_for(const Given& request) {
  const auto known = keys_of<InspectOptions, ConvertOptions, GraphOptions, RunOptions, VerifyOptions>();
  std::vector<ProblemInfo> warnings;
  for (const auto& [key, value] : request.items()) {
    if (std::ranges::contains(known, key)) continue;
    const std::string closest = closest_word(key, known);
    warnings.push_back({.severity = ProblemInfo::Level::Warning,
                        .message = cat("there is no option '", key, "', so it has no effect",
                                       closest.empty() ? "" : cat("; did you mean '", closest, "'?"))});
  }
  return warnings;
}

}  // namespace
}  // namespace json

template <class Request>
Parsed<Request> from_json(std::string_view text) {
  const auto given = json::Given::parse(text, nullptr, false);
  if (!given.is_object()) misuse("the options must be an object");
  Parsed<Request> parsed{.warnings = json::warnings_for(given)};
  json::for_each_field(parsed.request, [&]<class Member>(const std::string& key, Member& member) {
    const auto value = given.find(key);
    if (value != given.end() && !value->is_null()) member = json::read_value<Member>(key, *value);
  });
  return parsed;
}

template Parsed<InspectOptions> from_json(std::string_view);
template Parsed<ConvertOptions> from_json(std::string_view);
template Parsed<GraphOptions> from_json(std::string_view);
template Parsed<RunOptions> from_json(std::string_view);
template Parsed<VerifyOptions> from_json(std::string_view);

}  // namespace circlet
