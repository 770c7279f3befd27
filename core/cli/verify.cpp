#include <cstdio>

#include "cli/files.h"
#include "cli/host_runtime.h"
#include "cli/print.h"
#include "cli/run.h"
#include "cli/shared_options.h"

namespace circlet::cli {
namespace {

using Verdict = VerifyReport::Verdict;

// Null for Circlet itself.
HostRuntime* reference_named(const std::string& name) {
  if (name.empty() || name == "circlet") return nullptr;
  if (name != "onnxruntime") misuse("--reference is '", name, "'; it can be circlet or onnxruntime");
  if (!HostRuntime::onnx_runtime())
    fail(
        "this command was built without ONNX Runtime. Use the npm package's `circlet`, or give ONNX Runtime's "
        "outputs with --expect");
  return HostRuntime::onnx_runtime();
}

VerifyReport verified(const Session& source, const OptimizeOptions& options, const Arguments& arguments,
                      VerifySetup setup) {
  const VerifyOptions request{.options = options,
                              .seed = whole_number_given(arguments, "--seed").value_or(0),
                              .tolerance = number_given(arguments, "--tolerance")};
  if (arguments.has("--expect") && arguments.has("--reference")) misuse("give either --expect or --reference");
  setup.inputs = arrays_given(arguments, "--input", source.input_filter(options.edits));
  if (arguments.has("--expect")) setup.expected = arrays_given(arguments, "--expect");
  HostRuntime* host = reference_named(arguments.get("--reference"));
  if (host && source.format() != Format::Onnx) fail("ONNX Runtime can be the reference only for an ONNX source");
  OutsideRuntime reference("ONNX Runtime");
  if (host) setup.reference = &reference;
  Task<VerifyReport> verification = source.start_verifying(request, std::move(setup));
  while (host && !verification.is_done()) host->serve(reference);
  return verification.result();
}

std::string paragraph(std::string_view heading, const std::vector<std::string>& sentences) {
  return sentences.empty() ? "" : cat(heading, "\n  ", join(sentences, "\n  "), "\n");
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
  const VerifyReport report = verified(source, options, arguments, {.converted = converted ? &*converted : nullptr});
  if (arguments.has("--json")) print_json(report);
  if (report.verdict != Verdict::Verified) fail(trimmed(verification_text(report)));
  if (!arguments.has("--json")) print(verification_text(report));
  return 0;
}

const Registration kVerify({
    .name = "verify",
    .summary = "Hold a converted model against its source, on the same inputs",
    .parameters = model_parameters(with_rewrite_parameters(with_verify_parameters({
        {"--against", Parameter::Kind::Optional,
         "A converted file. Without it, the conversion that the other options ask for", "FILE"},
        {"--json", Parameter::Kind::Switch, "Print the report as JSON"},
    }))),
    .run = verify_command,
    .takes_rule_flags = true,
});

}  // namespace

std::vector<Parameter> with_verify_parameters(std::vector<Parameter> own) {
  own = with_input_parameters(std::move(own));
  own.insert(
      own.end(),
      {{"--reference", Parameter::Kind::Optional,
        "What runs the source: circlet, the default, or with the npm package's command, onnxruntime", "NAME"},
       {"--expect", Parameter::Kind::Repeated,
        "The reference's outputs for the inputs of --input: a .npz file of named outputs, or NAME=FILE.npy", "FILE"},
       {"--tolerance", Parameter::Kind::Optional,
        "The largest error that passes, as a share of an output's largest value. The default is 0.001, or the "
        "model's own noise if that is more",
        "NUMBER"}});
  return own;
}

VerifyReport verify_conversion(const Session& source, const OptimizeOptions& options, const Arguments& arguments,
                               const Conversion& conversion) {
  const Session converted(conversion);
  VerifyReport report = verified(source, options, arguments,
                                 {.converted = &converted, .is_as_requested = true, .conversion = &conversion});
  if (report.verdict == Verdict::Differs) fail(verification_text(report), "Nothing was written.");
  return report;
}

std::string verification_text(const VerifyReport& report) {
  constexpr const char* kOutcomes[] = {"same", "differs", "uninformative"};
  std::vector<std::vector<std::string>> rows;
  for (const OutputVerdict& output : report.outputs) {
    std::vector<std::string> remarks;
    if (output.error || !output.note) remarks.push_back(error_text(output.error));
    if (output.note) remarks.push_back(*output.note);
    rows.push_back({output.name, kOutcomes[static_cast<size_t>(output.outcome)], join(remarks)});
  }
  std::string text =
      cat(report.summary, "\nCompared ", report.compared[0], " with ", report.compared[1], ".\n", table(rows));
  if (const std::optional<FirstDifference>& first = report.origin) {
    text += cat("The first tensor that differs is '", first->name, "', with ", error_text(first->error),
                ". It comes from ", join(first->nodes), ".\n");
  }
  return text + paragraph("Adapted", report.adapted) + paragraph("Checked", report.checked) +
         paragraph("Not checked", report.unchecked);
}

}  // namespace circlet::cli
