#include <cctype>
#include <nlohmann/json.hpp>

#include "api/json.h"
#include "api/json_fields.h"

namespace circlet {
namespace json {

std::string key_of(std::string_view member) {
  std::string key;
  for (const std::string_view word : split_text(member, '_')) {
    const size_t start = key.size();
    key += word;
    if (start > 0 && !word.empty()) key[start] = static_cast<char>(std::toupper(key[start]));
  }
  return key;
}

namespace {

using Json = nlohmann::ordered_json;

// An ordered object is a vector that copies its members when it grows, and searches them all when one is added.
Json object_of(std::vector<std::pair<std::string, Json>> members) {
  Json::object_t object;
  object.reserve(members.size());
  for (auto& [key, value] : members) object.emplace_back(std::move(key), std::move(value));
  return Json(std::move(object));
}

template <class T>
Json written(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return names_of(value).at(static_cast<size_t>(value));
  } else if constexpr (std::same_as<T, std::monostate>) {
    return nullptr;
  } else if constexpr (kIsA<T, std::variant>) {
    return std::visit([](const auto& held) { return written(held); }, value);
  } else if constexpr (kIsA<T, Nullable>) {
    return value ? written(*value) : Json();
  } else if constexpr (IsByName<T>) {
    std::vector<std::pair<std::string, Json>> members;
    for (const auto& [name, item] : value) members.emplace_back(name, written(item));
    return object_of(std::move(members));
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(written(item));
    return list;
  } else {
    std::vector<std::pair<std::string, Json>> members;
    for_each_field(value, [&]<class Member>(const std::string& key, const Member& member) {
      if constexpr (!kIsA<Member, std::optional>)
        members.emplace_back(key, written(member));
      else if (member)
        members.emplace_back(key, written(*member));
    });
    return object_of(std::move(members));
  }
}

}  // namespace
}  // namespace json

template <class Report>
std::string to_json(const Report& report) {
  return json::written(report).dump(-1, ' ', false, json::Json::error_handler_t::replace);
}

template std::string to_json(const Report&);
template std::string to_json(const ConvertReport&);
template std::string to_json(const GraphView&);
template std::string to_json(const VerifyReport&);
template std::string to_json(const RunSummary&);
template std::string to_json(const LevelAndFlags&);
template std::string to_json(const std::vector<PassInfo>&);
template std::string to_json(const std::vector<ProblemInfo>&);

}  // namespace circlet
