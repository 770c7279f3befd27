// The JSON edge, and its agreement with the TypeScript types.
#include "api/json.h"

#include <regex>

#include "api/json_fields.h"
#include "passes/compare.h"

namespace circlet {
namespace {

using Fields = std::map<std::string, std::string>;  // "key" or "key?" to its type.

template <class T>
std::string typescript_of();

template <class Struct>
Fields fields_of() {
  Fields fields;
  const Struct object{};
  json::for_each_field(object, [&]<class Member>(const std::string& key, const Member&) {
    if constexpr (json::kIsA<Member, std::optional>)
      fields[key + "?"] = typescript_of<typename Member::value_type>();
    else
      fields[key] = typescript_of<Member>();
  });
  return fields;
}

std::string object_text(const Fields& fields) {
  std::vector<std::string> members;
  for (const auto& [key, type] : fields) members.push_back(cat(key, ":", type));
  return cat("{", join(members, ";"), "}");
}

std::string union_text(std::vector<std::string> choices) {
  std::ranges::sort(choices);
  choices.erase(std::ranges::unique(choices).begin(), choices.end());
  return choices.size() == 1 ? choices[0] : cat("(", join(choices, "|"), ")");
}

// With every name spelled out, and members and choices sorted.
template <class T>
std::string typescript_of() {
  if constexpr (std::same_as<T, bool>) {
    return "boolean";
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, ElementInfo>) {
    return "number";
  } else if constexpr (std::same_as<T, std::string>) {
    return "string";
  } else if constexpr (std::is_enum_v<T>) {
    std::vector<std::string> choices;
    for (const std::string_view name : json::names_of(T())) choices.push_back(cat("'", name, "'"));
    return union_text(choices);
  } else if constexpr (std::same_as<T, SizeInfo>) {
    return union_text({"null", "number", "string"});
  } else if constexpr (std::same_as<T, std::vector<RequestedShape>>) {
    return cat("Record<", union_text({typescript_of<SizeInfo>() + "[]", "string"}), ">");
  } else if constexpr (std::same_as<T, Numbers>) {
    return union_text({"boolean", "number", "number[]", "string"});
  } else if constexpr (json::kIsA<T, Nullable>) {
    return union_text({typescript_of<typename T::value_type>(), "null"});
  } else if constexpr (json::IsByName<T>) {
    return cat("Record<", typescript_of<typename std::ranges::range_value_t<T>::second_type>(), ">");
  } else if constexpr (std::ranges::range<T>) {
    return typescript_of<std::ranges::range_value_t<T>>() + "[]";
  } else {
    return object_text(fields_of<T>());
  }
}

// Reads the little of TypeScript that the API's types use, into the same form.
class Declarations {
 public:
  Declarations() {
    const std::string text = repository_file("wasm/src/types.ts") + repository_file("wasm/src/api-types.ts");
    const std::regex token(R"(/\*\*[^]*?\*/|//.*|('[^']*'|\w+|\[\]|\S))");
    for (std::sregex_iterator match(text.begin(), text.end(), token), end; match != end; ++match) {
      if ((*match)[1].matched) tokens_.push_back((*match)[1]);
    }
  }

  Fields fields_of(const std::string& name) {
    if (name == "Control") return {};
    const size_t resume = std::exchange(next_, declaration("interface", name));
    Fields fields;
    while (accept("extends") || accept(",")) fields.merge(fields_of(take()));
    EXPECT_TRUE(accept("{")) << name;
    fields.merge(members());
    next_ = resume;
    return fields;
  }

 private:
  size_t declaration(const std::string& keyword, const std::string& name) const {
    return std::ranges::search(tokens_, std::vector<std::string>{"export", keyword, name}).end() - tokens_.begin();
  }
  std::string take() { return tokens_.at(next_++); }
  bool accept(std::string_view token) {
    const bool is_next = tokens_.at(next_) == token;
    if (is_next) ++next_;
    return is_next;
  }

  Fields members() {
    Fields fields;
    while (!accept("}")) {
      std::string key = take();
      if (accept("?")) key += "?";
      accept(":");
      fields[key] = type();
      accept(";");
    }
    return fields;
  }

  std::string type() {
    std::vector<std::string> choices;
    do {
      accept("readonly");
      choices.push_back(single_type());
      while (accept("[]")) choices.back() += "[]";
    } while (accept("|"));
    return union_text(choices);
  }

  std::string single_type() {
    const std::string token = take();
    if (token == "{") return object_text(members());
    if (token == "true") return "boolean";
    if (std::isdigit(token[0]) != 0) return "number";
    if (token == "Iterable" && accept("<")) {
      const std::string item = type();
      accept(">");
      return item + "[]";
    }
    if (token == "Record" || token == "[") {
      // The keys of a Record are strings, and the items of a pair are alike.
      while (!accept(",")) take();
      const std::string item = type();
      take();
      return token == "[" ? item + "[]" : cat("Record<", item, ">");
    }
    if (declaration("interface", token) < tokens_.size()) return object_text(fields_of(token));
    if (declaration("type", token) == tokens_.size()) return token;
    const size_t resume = std::exchange(next_, declaration("type", token) + 1);
    const std::string aliased = type();
    next_ = resume;
    return aliased;
  }

  std::vector<std::string> tokens_;
  size_t next_ = 0;
};

TEST(TypeScript, DeclaresTheReportsThatTheCoreWrites) {
  Declarations declared;
  EXPECT_EQ(declared.fields_of("Report"), fields_of<Report>());
  EXPECT_EQ(declared.fields_of("ConvertReport"), fields_of<ConvertReport>());
  EXPECT_EQ(declared.fields_of("GraphView"), fields_of<GraphView>());
  EXPECT_EQ(declared.fields_of("VerifyReport"), fields_of<VerifyReport>());
  EXPECT_EQ(declared.fields_of("PassInfo"), fields_of<PassInfo>());
}

TEST(TypeScript, DeclaresTheRequestsThatTheCoreReads) {
  Declarations declared;
  // The core has a default for every key, and the API keeps tensors, files and runtimes to itself.
  const auto comparable = [](const Fields& fields) {
    Fields result;
    for (const auto& [key, type] : fields) result[key.substr(0, key.find('?'))] = type;
    for (const char* key : {"inputs", "against", "expect", "reference", "runtime", "calibration", "workers"})
      result.erase(key);
    return result;
  };
  EXPECT_EQ(comparable(declared.fields_of("InspectOptions")), comparable(fields_of<InspectOptions>()));
  EXPECT_EQ(comparable(declared.fields_of("ConvertOptions")), comparable(fields_of<ConvertOptions>()));
  EXPECT_EQ(comparable(declared.fields_of("GraphOptions")), comparable(fields_of<GraphOptions>()));
  EXPECT_EQ(comparable(declared.fields_of("RunOptions")), comparable(fields_of<RunOptions>()));
  EXPECT_EQ(comparable(declared.fields_of("VerifyOptions")), comparable(fields_of<VerifyOptions>()));
}

TEST(Json, ReadsARequest) {
  const auto [request, warnings] = from_json<ConvertOptions>(
      R"({"inputShapes": {"x": [1, "h", null]}, "dims": {"h": 4}, "format": "tflite", "level": null, "flags": ["--a"]})");
  EXPECT_EQ(request.options.shapes.input_shapes.at(0).sizes, parse_shape("1,h,?"));
  EXPECT_EQ(request.options.shapes.dims.at(0), RequestedDim("h", 4));
  EXPECT_EQ(request.options.format, Format::Tflite);
  EXPECT_EQ(request.options.level, std::nullopt);
  EXPECT_TRUE(warnings.empty());
}

TEST(Json, WarnsOfAMisspeltKeyButNotOfAnotherCallsKey) {
  const auto warnings = from_json<InspectOptions>(R"({"inputShape": {}, "level": 1, "colour": 2})").warnings;
  ASSERT_EQ(warnings.size(), 2);
  EXPECT_EQ(warnings[0].message, "there is no option 'inputShape', so it has no effect; did you mean 'inputShapes'?");
  EXPECT_EQ(warnings[1].message, "there is no option 'colour', so it has no effect");
}

TEST(Json, NamesAValueOfTheWrongKind) {
  const auto complaint = [](std::string_view text) { return error_of([&] { from_json<RunOptions>(text); }); };
  EXPECT_EQ(complaint(R"({"seed": 1.5})"), "seed is 1.5; it must be a whole number");
  EXPECT_EQ(complaint(R"({"stage": "after"})"), R"(stage is "after"; it can be source or converted)");
  EXPECT_TRUE(mentions(complaint(R"({"dims": {"n": "2"}})"), "the dimension 'n'"));
}

}  // namespace
}  // namespace circlet
