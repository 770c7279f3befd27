#include "verify/wording.h"

namespace circlet {
namespace {

std::string summary_of(const Findings& findings, const VerifyReport& report) {
  if (report.verdict == VerifyReport::Verdict::Differs) return "The outputs differ.";
  if (report.verdict == VerifyReport::Verdict::Verified) {
    return cat("Verified: the outputs match on these inputs",
               findings.allows_for_noise ? ", within the model's own noise" : "",
               report.independent.source || report.independent.result ? "." : ", with both sides on Circlet.");
  }
  if (report.origin) return "Not verified: the outputs match on these inputs, but a layer differs.";
  if (findings.layer_failure) return "Not verified: the outputs match on these inputs, but an inner tensor differs.";
  if (!findings.unjudged_outputs.empty())
    return cat("Not verified: nothing can be said of ", quoted_list(findings.unjudged_outputs), ".");
  return "Not verified: every output is constant or NaN. Try real inputs.";
}

std::array<std::string, 2> sides_of(const Findings& findings, const Independence& independent) {
  std::string reference = findings.source_format == Format::Onnx
                              ? "the ONNX source as Circlet lowers it, before any rewrite"
                              : "the source model before any rewrite";
  if (findings.reference.kind == Runner::Kind::Given) reference = "the expected outputs";
  if (findings.reference.kind == Runner::Kind::Runtime) reference = cat("the source on ", findings.reference.name);
  std::string result = findings.is_file ? "the converted file" : "the same model after the rewrites";
  if (independent.source || independent.result) result += cat(" on ", findings.result.name);
  return {reference, result};
}

void describe_sides(const Findings& findings, VerifyReport& report) {
  const std::string reading =
      findings.source_format == Format::Onnx ? "lowering of the ONNX operators" : "reading of the source";
  const std::string rewrites = findings.is_file ? "rewrites and the written file" : "rewrites";
  if (report.independent.source) {
    report.checked.push_back(
        cat("Circlet's ", reading, ", the ", rewrites, ", against ", findings.reference.name, "."));
  } else {
    report.checked.push_back(cat("The ", rewrites, ", against Circlet's own run of the source."));
    report.unchecked.push_back(cat("Circlet's ", reading,
                                   ": both sides share it, so a fault there does not show. That "
                                   "takes another runtime as the reference, or its outputs."));
  }
  if (!findings.is_file) report.unchecked.emplace_back("The written file.");
  if (report.independent.result)
    report.checked.push_back(cat("That ", findings.result.name, " loads the file and runs it."));
  else
    report.unchecked.emplace_back("How another runtime computes the result: it ran on Circlet.");
}

void describe_layers(const Findings& findings, VerifyReport& report) {
  if (findings.layer_failure) report.unchecked.push_back(cat("The layers one by one: ", *findings.layer_failure, "."));
  if (!findings.layers) return;
  const LayerFindings& layers = *findings.layers;
  const bool is_independent = report.independent.source && findings.reference.has_inner_tensors;
  const std::string reference = is_independent ? findings.reference.name : "Circlet's own run of the source";
  report.checked.push_back(cat("Layer by layer on Circlet, each on its inputs from ", reference, ": ", layers.agreeing,
                               layers.agreeing == 1 ? " matches" : " match",
                               layers.first_difference ? " before the one that differs." : ", and none differs."));
  if (layers.swamped > 0)
    report.unchecked.push_back(cat(layers.swamped, " of the layers: rounding alone moves them too far."));
  if (!findings.allows_for_noise) return;
  constexpr std::string_view kSmallFault = " that moves the outputs less than their noise.";
  if (report.independent.source && !is_independent)
    report.unchecked.push_back(cat("A fault in Circlet's reading of the source", kSmallFault));
  if (report.independent.result) report.unchecked.push_back(cat("A fault of ", findings.result.name, kSmallFault));
}

}  // namespace

void put_in_words(const Findings& findings, VerifyReport& report) {
  report.independent = {.source = findings.reference.kind != Runner::Kind::Circlet,
                        .result = findings.result.kind != Runner::Kind::Circlet};
  report.summary = summary_of(findings, report);
  report.compared = sides_of(findings, report.independent);
  describe_sides(findings, report);
  describe_layers(findings, report);
  if (!findings.replaced_outputs.empty())
    report.unchecked.push_back(cat("The source's ", quoted_list(findings.replaced_outputs),
                                   ": the file has inner tensors as outputs instead."));
}

}  // namespace circlet
