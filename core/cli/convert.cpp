#include "cli/convert.h"

#include "cli/files.h"
#include "cli/print.h"
#include "cli/print_quantization.h"
#include "cli/print_target.h"
#include "cli/run.h"
#include "cli/shared_options.h"

namespace circlet::cli {
namespace {

Format format_of(const std::string& path) {
  for (const Format format : {Format::Circle, Format::Tflite, Format::Onnx}) {
    if (lower_case(path).ends_with(cat(".", format))) return format;
  }
  misuse("the output's extension gives its format, so '", path, "' must end in .circle, .tflite or .onnx");
}

std::string total(const Counts& counts) {
  int64_t sum = 0;
  for (const auto& [name, count] : counts) sum += count;
  return grouped(sum);
}

int convert(const Arguments& arguments) {
  const std::string path = arguments.get("--output");
  OptimizeOptions options = options_of(arguments);
  options.format = format_of(path);
  for (const char* option : {"--input", "--seed", "--tolerance", "--expect", "--reference"}) {
    if (arguments.has(option) && !arguments.has("--verify")) misuse(option, " goes with --verify");
  }
  const Session session = open_model(arguments.get("MODEL"));
  Conversion conversion = plan_conversion(session, options, path);
  if (arguments.has("--verify"))
    conversion.report.verification = verify_conversion(session, options, arguments, conversion);
  write_files(conversion.files);
  if (arguments.has("--json"))
    print_json(conversion.report);
  else
    print_conversion(conversion.report, path, "--target");
  return 0;
}

const Registration kConvert({
    .name = "convert",
    .summary = "Convert and optimize a model",
    .parameters = model_parameters(with_rewrite_parameters(with_verify_parameters({
        {"-o,--output", Parameter::Kind::Required,
         "The result: .circle, .tflite, or .onnx for the same graph with its shapes and edits written in", "FILE"},
        {"--json", Parameter::Kind::Switch, "Print the report as JSON"},
        {"--verify", Parameter::Kind::Switch,
         "Run the result beside the source first, and write nothing if they differ"},
    }))),
    .run = convert,
    .takes_rule_flags = true,
});

}  // namespace

Conversion plan_conversion(const Session& session, const OptimizeOptions& options, const std::string& path) {
  const size_t name_start = path.find_last_of('/') + 1;
  Conversion conversion = session.convert({.options = options, .name = path.substr(name_start)});
  for (OutputFile& file : conversion.files) file.name.insert(0, path, 0, name_start);
  return conversion;
}

void print_conversion(const ConvertReport& report, const std::string& path, std::string_view target_option) {
  const auto& [before, after] = report.operators;
  std::string text = cat("Wrote ", path, ": ", byte_count_text(report.bytes.after), " (was ",
                         byte_count_text(report.bytes.before), "), ", total(after), " operators",
                         after == before ? "" : cat(" (", total(before), " before rewriting)"), "\n");
  text += cat("Inputs\n", tensor_table(report.inputs), "Outputs\n", tensor_table(report.outputs));
  std::vector<std::vector<std::string>> rows;
  for (const ConditionInfo& condition : report.conditions) rows.push_back({condition.holds});
  if (!rows.empty()) text += "Conditions\n" + table(rows);
  rows.clear();
  for (const auto& [rule, count] : report.rules) rows.push_back({rule, grouped(count)});
  if (!rows.empty()) text += "Rules applied\n" + table(rows);
  if (report.target) text += target_text(*report.target, false);
  if (report.quantization) text += quantization_text(*report.quantization);
  if (report.verification) text += verification_text(*report.verification);
  print(text);
  print_problems(report.problems);
  for (const RuntimeHint& hint : report.unsupported_by)
    print(cat(hint.reason, "; use ", target_option, " ", target_named(hint.target).name, "\n"));
}

}  // namespace circlet::cli
