#include "cli/shared_options.h"

#include "cli/edit_options.h"
#include "cli/quantize_options.h"
#include "formats/shape_request.h"

namespace circlet::cli {
namespace {

using Kind = Parameter::Kind;

[[noreturn]] void refuse_repeat(const std::string& name) {
  misuse(name.empty() ? "a shape without a name" : cat("'", name, "'"), " is given twice, with different values");
}

std::vector<RequestedShape> shapes_given(const std::vector<std::string>& words) {
  std::vector<RequestedShape> shapes;
  for (const std::string& word : words) {
    const auto [name, text] = split_assignment(word);
    const std::vector<RequestedSize> sizes = parse_shape(text);
    const auto earlier = std::ranges::find(shapes, name, &RequestedShape::tensor);
    if (earlier == shapes.end())
      shapes.push_back({name, sizes});
    else if (earlier->sizes != sizes)
      refuse_repeat(name);
  }
  return shapes;
}

std::vector<RequestedDim> dims_given(const std::vector<std::string>& words) {
  std::vector<RequestedDim> dims;
  for (const std::string& word : words) {
    const auto [name, text] = split_assignment(word);
    const std::vector<RequestedSize> sizes = name.empty() ? std::vector<RequestedSize>() : parse_shape(text);
    if (sizes.size() != 1 || sizes[0].size < 0)
      misuse("--dim takes a name and a number, as in batch=1, not '", word, "'");
    const RequestedDim dim(trimmed(name), sizes[0].size);
    const auto earlier = std::ranges::find(dims, dim.first, &RequestedDim::first);
    if (earlier == dims.end())
      dims.push_back(dim);
    else if (*earlier != dim)
      refuse_repeat(dim.first);
  }
  return dims;
}

std::string target_names() {
  std::vector<std::string_view> names;
  for (const Target* target : all_targets()) names.push_back(target->name);
  return join(names);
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
  parameters.append_range(edit_parameters());
  return parameters;
}

std::vector<Parameter> with_rewrite_parameters(std::vector<Parameter> own) {
  own.insert(
      own.end(),
      {{"-O", Kind::Optional,
        "-O0 rewrites nothing, -O1 is ONE's O1, and -O2, the default, adds every rule that keeps the results", "LEVEL"},
       {"--io-layout", Kind::Optional, "Make image inputs and outputs NHWC", "nhwc"},
       target_parameter()});
  own.append_range(quantize_parameters());
  return own;
}

Parameter target_parameter() {
  static const std::string kHelp = cat("The runtime that the result must run on: ", target_names());
  return {"--target", Kind::Optional, kHelp, "NAME"};
}

std::optional<TargetName> target_of(const Arguments& arguments) {
  if (!arguments.has("--target")) return std::nullopt;
  const std::vector<const Target*> all = all_targets();
  const std::string word = arguments.get("--target");
  const auto found = std::ranges::find(all, lower_case(trimmed(word)), &Target::name);
  if (found == all.end()) misuse("there is no target '", word, "'; the targets are ", target_names());
  return static_cast<TargetName>(found - all.begin());
}

std::pair<std::string, std::string> split_assignment(const std::string& word) {
  const size_t at = word.rfind('=');
  return at == std::string::npos ? std::pair(std::string(), word) : std::pair(word.substr(0, at), word.substr(at + 1));
}

ShapeRequest shapes_of(const Arguments& arguments) {
  return {.input_shapes = shapes_given(arguments.all("--input-shape")),
          .dims = dims_given(arguments.all("--dim")),
          .output_shapes = shapes_given(arguments.all("--output-shape"))};
}

OptimizeOptions options_of(const Arguments& arguments) {
  OptimizeOptions options{.shapes = shapes_of(arguments),
                          .target = target_of(arguments),
                          .flags = arguments.rule_flags,
                          .quantization = quantize_options_of(arguments),
                          .edits = edit_options_of(arguments)};
  if (const std::string level = arguments.get("-O"); arguments.has("-O")) {
    if (level != "0" && level != "1" && level != "2")
      misuse("there is no -O", level, "; the levels are -O0, -O1 and -O2");
    options.level = level[0] - '0';
  }
  if (const std::string layout = arguments.get("--io-layout"); arguments.has("--io-layout")) {
    if (lower_case(layout) != "nhwc") misuse("the layout is '", layout, "'; it can only be nhwc");
    options.io_layout = IoLayout::Nhwc;
  }
  return options;
}

}  // namespace circlet::cli
