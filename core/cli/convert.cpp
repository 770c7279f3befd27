#include "cli/convert.h"

#include <nlohmann/json.hpp>

#include "cli/files.h"
#include "cli/print.h"
#include "cli/run.h"
#include "cli/shared_options.h"

namespace circlet::cli {
namespace {

std::string format_of(const std::string& path) {
  for (const std::string format : {"circle", "tflite", "onnx"}) {
    if (lower_case(path).ends_with("." + format)) return format;
  }
  misuse("the output's extension gives its format, so '", path, "' must end in .circle, .tflite or .onnx");
}

std::string total(const Json& counts) {
  int64_t sum = 0;
  for (const Json& count : counts) sum += count.get<int64_t>();
  return grouped(sum);
}

int convert(const Arguments& arguments) {
  const std::string path = arguments.get("--output");
  Json request = request_of(arguments);
  request["format"] = format_of(path);
  for (const char* option : {"--input", "--seed", "--tolerance"}) {
    if (arguments.has(option) && !arguments.has("--verify")) misuse(option, " goes with --verify");
  }
  const Session session = open_model(arguments.get("MODEL"));
  const Conversion conversion = plan_conversion(session, request, path);
  Json report = Json::parse(conversion.report);
  if (arguments.has("--verify")) report["verification"] = verify_conversion(session, request, arguments, conversion);
  write_files(conversion.files);
  if (arguments.has("--json"))
    print_json(report);
  else
    print_conversion(report, path);
  return 0;
}

const Registration kConvert({
    .name = "convert",
    .summary = "Convert and optimize a model",
    .parameters = model_parameters(with_rewrite_parameters(with_verify_parameters({
        {"-o,--output", Parameter::Kind::Required,
         "The result: .circle, .tflite, or .onnx for the same graph with its shapes written in", "FILE"},
        {"--json", Parameter::Kind::Switch, "Print the report as JSON"},
        {"--verify", Parameter::Kind::Switch,
         "Run the result beside the source first, and write nothing if they differ"},
    }))),
    .run = convert,
    .takes_rule_flags = true,
});

}  // namespace

Conversion plan_conversion(const Session& session, Json request, const std::string& path) {
  const size_t name_start = path.find_last_of('/') + 1;
  request["name"] = path.substr(name_start);
  Conversion conversion = session.convert(request);
  for (OutputFile& file : conversion.files) file.name.insert(0, path, 0, name_start);
  return conversion;
}

void print_conversion(const Json& report, const std::string& path) {
  const Json& bytes = report["bytes"];
  const Json& operators = report["operators"];
  std::string text =
      cat("Wrote ", path, ": ", byte_count_text(bytes["after"].get<uint64_t>()), " (was ",
          byte_count_text(bytes["before"].get<uint64_t>()), "), ", total(operators["after"]), " operators",
          operators["after"] == operators["before"] ? "" : cat(" (", total(operators["before"]), " before rewriting)"),
          "\n");
  text += cat("Inputs\n", tensor_table(report["inputs"]), "Outputs\n", tensor_table(report["outputs"]));
  std::vector<std::vector<std::string>> rows;
  for (const Json& condition : report["conditions"]) rows.push_back({condition["holds"].get<std::string>()});
  if (!rows.empty()) text += "Conditions\n" + table(rows);
  rows.clear();
  for (const auto& [rule, count] : report["rules"].items()) rows.push_back({rule, grouped(count.get<int64_t>())});
  if (!rows.empty()) text += "Rules applied\n" + table(rows);
  if (report.contains("verification")) text += verification_text(report["verification"]);
  print(text);
  print_problems(report["problems"]);
}

}  // namespace circlet::cli
