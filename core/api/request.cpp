#include "api/request.h"

#include <nlohmann/json.hpp>

#include "api/one_config.h"

namespace circlet {
namespace {

std::string shape_text(const Json& spec) {
  if (spec.is_string()) return spec.get<std::string>();
  if (!spec.is_array()) misuse(dump(spec), " is not a shape: give a list of sizes, or text such as \"1x3x224x224\"");
  std::string text;
  for (const Json& size : spec) text += (size.is_string() ? size.get<std::string>() : dump(size)) + ",";
  return cat("[", text, "]");
}

Json section(const Json& request, const char* key) {
  const Json value = request.value(key, Json::object());
  if (!value.is_object()) misuse(key, " must be an object, by name");
  return value;
}

std::vector<RequestedShape> requested_shapes(const Json& request, const char* key) {
  std::vector<RequestedShape> shapes;
  const Json specs = section(request, key);
  for (const auto& [name, spec] : specs.items()) shapes.push_back({name, parse_shape(shape_text(spec))});
  return shapes;
}

Format requested_format(const Json& name) {
  for (const Format format : {Format::Circle, Format::Tflite, Format::Onnx}) {
    if (name == to_text(format)) return format;
  }
  misuse("the format is ", dump(name), "; it can be circle, tflite or onnx");
}

}  // namespace

ShapeRequest shape_request(const Json& request) {
  ShapeRequest shapes{requested_shapes(request, "inputShapes"), requested_shapes(request, "outputShapes"), {}};
  const Json dims = section(request, "dims");
  for (const auto& [name, size] : dims.items()) {
    if (!size.is_number_integer())
      misuse("the dimension '", name, "' is given ", dump(size), ", which is not a whole number");
    shapes.dims.emplace_back(name, size.get<int64_t>());
  }
  return shapes;
}

OptimizeOptions optimize_options(const Json& request) {
  const Json config = request.value("config", Json(""));
  if (!config.is_string()) misuse("the config must be text");
  const std::string text = config.get<std::string>();
  OptimizeOptions options = trimmed(text).empty() ? OptimizeOptions() : config_options(text);
  if (request.contains("level")) {
    const Json& level = request["level"];
    if (level != 0 && level != 1 && level != 2) misuse("the level is ", dump(level), "; it can be 0, 1 or 2");
    options.level = level.get<int>();
  }
  for (const Json& flag : request.value("flags", Json::array())) {
    if (!flag.is_string()) misuse("the flag ", dump(flag), " is not a string");
    options.flags.push_back(flag.get<std::string>());
  }
  options.nhwc_io = request.contains("ioLayout");
  if (options.nhwc_io && request["ioLayout"] != "nhwc")
    misuse("the layout is ", dump(request["ioLayout"]), "; it can only be nhwc");
  options.target = requested_format(request.value("format", Json("circle")));
  return options;
}

}  // namespace circlet
