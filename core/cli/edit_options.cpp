#include "cli/edit_options.h"

#include "cli/run.h"
#include "cli/shared_options.h"

namespace circlet::cli {
namespace {

// The values of a repeated [NAME=]VALUE option. Saying the same thing twice is harmless.
ByName<std::string> assignments(const Arguments& arguments, const std::string& option) {
  ByName<std::string> given;
  for (const std::string& word : arguments.all(option)) {
    const auto [name, value] = split_assignment(word);
    const auto earlier = std::ranges::find(given, name, &ByName<std::string>::value_type::first);
    if (earlier == given.end())
      given.emplace_back(name, value);
    else if (earlier->second != value)
      misuse(name.empty() ? cat(option, " without a name") : cat("'", name, "'"),
             " is given twice, with different values");
  }
  return given;
}

ByName<Numbers> numbers_given(const Arguments& arguments, const std::string& option) {
  ByName<Numbers> given;
  for (const auto& [name, text] : assignments(arguments, option)) {
    const bool is_file = lower_case(text).ends_with(".npy");
    given.emplace_back(name,
                       Numbers{.text = text, .array = is_file ? arrays_in_file(name, text).at(0).array : Array()});
  }
  return given;
}

}  // namespace

std::vector<Parameter> edit_parameters() {
  using enum Parameter::Kind;
  return {
      {"--new-input", Repeated, "Start at this tensor. Give one for each input of the result, in order", "NAME"},
      {"--new-output", Repeated, "End at this tensor. Give one for each output of the result, in order", "NAME"},
      {"--freeze", Repeated, "Make an input a constant: a number, a list or a .npy file", "NAME=VALUE"},
      {"--rename", Repeated, "Rename an input or an output. The other options still take the old name", "OLD=NEW"},
      {"--input-type", Repeated,
       "An input's type: uint8 for pictures, int32, float32; or on a quantized model, int8, uint8 or int16",
       "[NAME=]TYPE"},
      {"--output-type", Repeated, "The same for an output", "[NAME=]TYPE"},
      {"--input-mean", Repeated, "Take raw values, and compute (x - mean) / std for each channel", "[NAME=]A,B,C"},
      {"--input-std", Repeated, "The std of that formula", "[NAME=]A,B,C"},
  };
}

EditOptions edit_options_of(const Arguments& arguments) {
  for (const std::string& word : arguments.all("--rename")) {
    if (!word.contains('=')) misuse("--rename takes OLD=NEW, and not '", word, "'");
  }
  return {.new_inputs = arguments.all("--new-input"),
          .new_outputs = arguments.all("--new-output"),
          .freeze = numbers_given(arguments, "--freeze"),
          .rename = assignments(arguments, "--rename"),
          .input_types = assignments(arguments, "--input-type"),
          .output_types = assignments(arguments, "--output-type"),
          .input_means = numbers_given(arguments, "--input-mean"),
          .input_stds = numbers_given(arguments, "--input-std")};
}

}  // namespace circlet::cli
