// ONE's import and optimize commands, so that a script works with `circlet` put in front of each.

#include "cli/command.h"
#include "cli/convert.h"
#include "cli/files.h"
#include "cli/print.h"
#include "one/config.h"

namespace circlet::cli {
namespace {

using Kind = Parameter::Kind;

std::string given(const Arguments& arguments, const std::string& name) {
  return arguments.values.contains(name) ? arguments.get(name) : std::string();
}

std::string config_text(const Arguments& arguments) {
  const Bytes bytes = read_file(arguments.get("--config"));
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The command line wins over the file.
void apply_arguments(OneStep& step, const Arguments& arguments) {
  for (const char* name : {"INPUT", "--input_path"}) {
    if (!given(arguments, name).empty()) step.input = arguments.get(name);
  }
  for (const char* name : {"OUTPUT", "--output_path"}) {
    if (!given(arguments, name).empty()) step.output = arguments.get(name);
  }
  if (!given(arguments, "-O").empty()) step.options.level = level_of_group(arguments.get("-O"));
  if (!given(arguments, "-p").empty()) step.options.flags.emplace_back("--generate_profile_data");
  step.options.flags.insert(step.options.flags.end(), arguments.rule_flags.begin(), arguments.rule_flags.end());
}

OptimizeOptions options_of(const OneStep& step) { return {.level = step.options.level, .flags = step.options.flags}; }

// Every step is checked before the first one writes.
void run_steps(const std::vector<OneStep>& steps) {
  for (const OneStep& step : steps) {
    if (step.input.empty() || step.output.empty())
      misuse(step.tool, " needs an ", step.input.empty() ? "input_path" : "output_path");
    settings_of(options_of(step));
  }
  for (const OneStep& step : steps) {
    const Session session = open_model(step.input);
    const Conversion conversion = plan_conversion(session, options_of(step), step.output);
    write_files(conversion.files);
    print_conversion(conversion.report, step.output, "circlet convert --target");
  }
}

void run_tool(const std::string& tool, const Arguments& arguments) {
  OneStep step = given(arguments, "--config").empty() ? OneStep(tool) : onecc_step(config_text(arguments), tool);
  apply_arguments(step, arguments);
  run_steps({step});
}

void run_onecc(const Arguments& arguments) {
  if (arguments.has("--workflow")) unsupported("Circlet has no workflow files; give a .cfg file with -C");
  if (arguments.has("TOOL")) {
    run_tool(cat("one-", arguments.get("TOOL"), arguments.has("FORMAT") ? "-" : "", arguments.get("FORMAT")),
             arguments);
    return;
  }
  if (!arguments.has("--config")) misuse("onecc needs -C FILE, or a tool such as `optimize` or `import onnx`");
  if (arguments.has("--input_path") || arguments.has("--output_path")) misuse("with -C, the paths come from the file");
  std::vector<OneStep> steps = onecc_steps(config_text(arguments));
  if (steps.back().tool == "one-optimize") apply_arguments(steps.back(), arguments);
  run_steps(steps);
}

std::vector<Parameter> joined(std::initializer_list<std::vector<Parameter>> groups) {
  std::vector<Parameter> parameters;
  for (const std::vector<Parameter>& group : groups) parameters.insert(parameters.end(), group.begin(), group.end());
  return parameters;
}

const std::vector<Parameter> kPositional{{"INPUT", Kind::Optional, "The model to read"},
                                         {"OUTPUT", Kind::Optional, "The Circle file to write"}};
const std::vector<Parameter> kNamed{{"-i,--input_path", Kind::Optional, "The model to read", "FILE"},
                                    {"-o,--output_path", Kind::Optional, "The Circle file to write", "FILE"},
                                    {"-C,--config", Kind::Optional, "A onecc configuration", "FILE"}};
const std::vector<Parameter> kOptimize{{"-O", Kind::Optional, "-O1 is ONE's O1, and -O2 Circlet's default", "LEVEL"},
                                       {"-p", Kind::Switch, "The same as --generate_profile_data"}};
const std::vector<Parameter> kImportOnnx{{"--unroll_rnn", Kind::Switch, "Has no effect"},
                                         {"--unroll_lstm", Kind::Switch, "Has no effect"},
                                         {"--keep_io_order", Kind::Switch, "Has no effect: the order is always kept"},
                                         {"--experimental_disable_batchmatmul_unfold", Kind::Switch, "Has no effect"},
                                         {"--save_intermediate", Kind::Switch, "Has no effect"},
                                         {"--force_ext", Kind::Switch, "Has no effect"},
                                         {"--disable_ext", Kind::Switch, "Has no effect"}};
const std::vector<Parameter> kCommon{{"-V,--verbose", Kind::Switch, "Has no effect: the report is always printed"},
                                     {"-v,--version", Kind::Switch, "Print Circlet's version"}};

Command one_command(std::string name, std::string summary, const std::vector<Parameter>& parameters,
                    const std::function<void(const Arguments&)>& run) {
  const auto run_or_print_version = [run](const Arguments& arguments) {
    if (arguments.has("--version")) {
      print(cat("circlet ", version(), "\n"));
    } else {
      run(arguments);
    }
    return 0;
  };
  return {std::move(name), std::move(summary), joined({parameters, kCommon}), run_or_print_version, true, true};
}

auto as(const char* tool) {
  return [tool](const Arguments& arguments) { run_tool(tool, arguments); };
}

const Registration kCommands[]{
    Registration(
        one_command("circle2circle", "Optimize a Circle file", joined({kPositional, kOptimize}), as("one-optimize"))),
    Registration(
        one_command("one-optimize", "Optimize a Circle file", joined({kNamed, kOptimize}), as("one-optimize"))),
    Registration(
        one_command("one-import-onnx", "Convert ONNX to Circle", joined({kNamed, kImportOnnx}), as("one-import-onnx"))),
    Registration(one_command("onnx2circle", "Convert ONNX to Circle", joined({kPositional, kImportOnnx}),
                             as("one-import-onnx"))),
    Registration(one_command("one-import-tflite", "Convert TFLite to Circle", kNamed, as("one-import-tflite"))),
    Registration(one_command("tflite2circle", "Convert TFLite to Circle", kPositional, as("one-import-tflite"))),
    Registration(one_command("onecc", "Run the import and optimize steps of a .cfg file",
                             joined({{{"TOOL", Kind::Optional, "import or optimize, in place of -C"},
                                      {"FORMAT", Kind::Optional, "onnx or tflite, after import"},
                                      {"-W,--workflow", Kind::Optional, "Not supported", "FILE"}},
                                     kNamed,
                                     kOptimize,
                                     kImportOnnx}),
                             run_onecc)),
};

}  // namespace
}  // namespace circlet::cli
