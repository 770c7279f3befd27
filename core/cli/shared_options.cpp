#include "cli/shared_options.h"

#include <nlohmann/json.hpp>

#include "formats/shape_request.h"

namespace circlet::cli {
namespace {

using Kind = Parameter::Kind;

void assign(Json& section, const std::string& name, Json value) {
  if (section.contains(name) && section[name] != value)
    misuse(name.empty() ? "a shape without a name" : cat("'", name, "'"), " is given twice, with different values");
  section[name] = std::move(value);
}

}  // namespace

std::vector<Parameter> model_parameters(const std::vector<Parameter>& own) {
  std::vector<Parameter> parameters{{"MODEL", Kind::Required, "An ONNX, TFLite or Circle file"}};
  parameters.append_range(own);
  parameters.insert(
      parameters.end(),
      {{"--input-shape", Kind::Repeated,
        "An input's shape, as in x=1,3,224,224. A size may be a name or ?. NAME= may be left out if there is one input",
        "NAME=SHAPE"},
       {"--dim", Kind::Repeated, "The size of a named dimension, as in batch=1", "NAME=SIZE"},
       {"--output-shape", Kind::Repeated, "An output's shape, which fills in what inference cannot know",
        "NAME=SHAPE"}});
  return parameters;
}

std::vector<Parameter> with_rewrite_parameters(std::vector<Parameter> own) {
  own.insert(
      own.end(),
      {{"-O", Kind::Optional,
        "-O0 rewrites nothing, -O1 is ONE's O1, and -O2, the default, adds every rule that keeps the results", "LEVEL"},
       {"--io-layout", Kind::Optional, "Make image inputs and outputs NHWC", "nhwc"}});
  return own;
}

std::pair<std::string, std::string> split_assignment(const std::string& word) {
  const size_t at = word.rfind('=');
  return at == std::string::npos ? std::pair(std::string(), word) : std::pair(word.substr(0, at), word.substr(at + 1));
}

Json request_of(const Arguments& arguments) {
  Json request = Json::object();
  for (const auto& [option, key] :
       {std::pair("--input-shape", "inputShapes"), std::pair("--output-shape", "outputShapes")}) {
    for (const std::string& word : arguments.all(option)) {
      const auto [name, shape] = split_assignment(word);
      parse_shape(shape);  // Wrong usage is reported before any file is opened.
      assign(request[key], name, shape);
    }
  }
  for (const std::string& word : arguments.all("--dim")) {
    const auto [name, size] = split_assignment(word);
    const std::vector<RequestedSize> sizes = name.empty() ? std::vector<RequestedSize>() : parse_shape(size);
    if (sizes.size() != 1 || sizes[0].size < 0)
      misuse("--dim takes a name and a number, as in batch=1, not '", word, "'");
    assign(request["dims"], std::string(trimmed(name)), sizes[0].size);
  }
  if (!arguments.values.contains("-O")) return request;
  if (const std::string level = arguments.get("-O"); arguments.has("-O")) {
    if (level != "0" && level != "1" && level != "2")
      misuse("there is no -O", level, "; the levels are -O0, -O1 and -O2");
    request["level"] = level[0] - '0';
  }
  if (arguments.has("--io-layout")) request["ioLayout"] = lower_case(arguments.get("--io-layout"));
  request["flags"] = arguments.rule_flags;
  return request;
}

}  // namespace circlet::cli
