#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/files.h"
#include "cli/print.h"
#include "cli/run.h"
#include "cli/shared_options.h"

namespace circlet::cli {
namespace {

Json verified(const Session& source, Json request, const Arguments& arguments, const Session* converted) {
  for (const char* key : {"seed", "tolerance"}) add_number(request, arguments, key);
  return verify(source, request, given_inputs(arguments), converted);
}

std::string error_text(const Json& error) {
  if (error.is_null()) return "an unbounded error";
  char digits[32];
  std::snprintf(digits, sizeof digits, "%.1e", error.get<double>());
  return cat("an error of ", error == 0 ? "0" : digits);
}

int verify_command(const Arguments& arguments) {
  const Json request = request_of(arguments);
  const Session source = open_model(arguments.get("MODEL"));
  Json report;
  if (arguments.has("--against")) {
    const Session converted = open_model(arguments.get("--against"));
    report = verified(source, request, arguments, &converted);
  } else {
    report = verified(source, request, arguments, nullptr);
  }
  const bool passed = report["verdict"] == "verified";
  if (arguments.has("--json")) print_json(report);
  if (!passed) fail(trimmed(verification_text(report)));
  if (!arguments.has("--json")) print(verification_text(report));
  return 0;
}

const Registration kVerify({
    .name = "verify",
    .summary = "Run a model beside its converted form, and compare the outputs",
    .parameters = model_parameters(with_rewrite_parameters(with_verify_parameters({
        {"--against", Parameter::Kind::Optional,
         "A converted file. Without it, the model is held against itself after the rewrites", "FILE"},
        {"--json", Parameter::Kind::Switch, "Print the report as JSON"},
    }))),
    .run = verify_command,
    .takes_rule_flags = true,
});

}  // namespace

std::vector<Parameter> with_verify_parameters(std::vector<Parameter> own) {
  own = with_input_parameters(std::move(own));
  own.push_back({"--tolerance", Parameter::Kind::Optional,
                 "The largest error that passes, as a share of an output's largest value; the default is 0.001",
                 "NUMBER"});
  return own;
}

Json verify_conversion(const Session& source, const Json& request, const Arguments& arguments,
                       const Conversion& conversion) {
  const auto planned = [&](size_t index) {
    const std::vector<OutputFile>& files = conversion.files;
    return index < files.size() ? planned_source(files[index].name, files[index].plan) : nullptr;
  };
  const Session converted(planned(0), [&](const std::string&) { return planned(1); });
  Json report = verified(source, request, arguments, &converted);
  if (report["verdict"] == "differs") fail(verification_text(report), "Nothing was written.");
  return report;
}

std::string verification_text(const Json& report) {
  const Json& verdict = report["verdict"];
  std::string text = verdict == "verified" ? "Verified"
                     : verdict == "differs"
                         ? "The outputs differ"
                         : "Not verified, since every output is constant or NaN (give real inputs with --input)";
  text += cat(". Circlet ran ", report["compared"][0].get<std::string>(), ", and ",
              report["compared"][1].get<std::string>(), ".\n");
  std::vector<std::vector<std::string>> rows;
  for (const Json& output : report["outputs"]) {
    rows.push_back({output["name"].get<std::string>(), output["outcome"].get<std::string>(),
                    output.value("note", error_text(output["error"]))});
  }
  text += table(rows);
  if (!report.contains("origin")) return text;
  const Json& origin = report["origin"];
  return cat(text, "The first tensor that differs is '", origin["name"].get<std::string>(), "', with ",
             error_text(origin["error"]), ". It comes from ", join(origin["nodes"].get<std::vector<std::string>>()),
             ".\n");
}

}  // namespace circlet::cli
