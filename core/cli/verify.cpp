#include <cstdio>

#include "cli/files.h"
#include "cli/print.h"
#include "cli/run.h"
#include "cli/shared_options.h"

namespace circlet::cli {
namespace {

using Verdict = VerifyReport::Verdict;

VerifyReport verified(const Session& source, const OptimizeOptions& options, const Arguments& arguments,
                      const Session* converted) {
  const VerifyOptions request{.options = options,
                              .seed = whole_number_given(arguments, "--seed").value_or(0),
                              .tolerance = number_given(arguments, "--tolerance").value_or(kDefaultTolerance)};
  return source.verify(request, given_inputs(arguments), converted);
}

std::string error_text(std::optional<double> error) {
  if (!error) return "an unbounded error";
  char digits[32];
  std::snprintf(digits, sizeof digits, "%.1e", *error);
  return cat("an error of ", *error == 0 ? "0" : digits);
}

int verify_command(const Arguments& arguments) {
  const OptimizeOptions options = options_of(arguments);
  const Session source = open_model(arguments.get("MODEL"));
  const auto converted =
      arguments.has("--against") ? std::optional(open_model(arguments.get("--against"))) : std::nullopt;
  const VerifyReport report = verified(source, options, arguments, converted ? &*converted : nullptr);
  if (arguments.has("--json")) print_json(report);
  if (report.verdict != Verdict::Verified) fail(trimmed(verification_text(report)));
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

VerifyReport verify_conversion(const Session& source, const OptimizeOptions& options, const Arguments& arguments,
                               const Conversion& conversion) {
  const auto planned = [&](size_t index) {
    const std::vector<OutputFile>& files = conversion.files;
    return index < files.size() ? planned_source(files[index].name, files[index].plan) : nullptr;
  };
  const Session converted(planned(0), [&](const std::string&) { return planned(1); });
  VerifyReport report = verified(source, options, arguments, &converted);
  if (report.verdict == Verdict::Differs) fail(verification_text(report), "Nothing was written.");
  return report;
}

std::string verification_text(const VerifyReport& report) {
  constexpr const char* kVerdicts[] = {
      "Verified", "The outputs differ",
      "Not verified, since every output is constant or NaN (give real inputs with --input)"};
  constexpr const char* kOutcomes[] = {"same", "differs", "uninformative"};
  std::vector<std::vector<std::string>> rows;
  for (const OutputVerdict& output : report.outputs)
    rows.push_back(
        {output.name, kOutcomes[static_cast<size_t>(output.outcome)], output.note.value_or(error_text(output.error))});
  std::string text = cat(kVerdicts[static_cast<size_t>(report.verdict)], ". Circlet ran ", report.compared[0], ", and ",
                         report.compared[1], ".\n", table(rows));
  if (const std::optional<FirstDifference>& first = report.origin) {
    text += cat("The first tensor that differs is '", first->name, "', with ", error_text(first->error),
                ". It comes from ", join(first->nodes), ".\n");
  }
  return text;
}

}  // namespace circlet::cli
