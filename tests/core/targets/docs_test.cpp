// docs/targets.md ends with tables that come from the profiles. CIRCLET_UPDATE=1 rewrites them.
#include "passes/compare.h"
#include "targets/hazards.h"
#include "targets/rewrite.h"
#include "targets/target.h"

namespace circlet::targets {
namespace {

std::string names_of(const std::vector<Op>& ops) { return ops.empty() ? "Every operator" : join(ops); }

std::string types_of(Kinds kinds) {
  constexpr Kinds kMostKinds = kCommon | kComplex;
  if (kinds == kAnyKind) return "any";
  return (kinds & kMostKinds) == kMostKinds || std::popcount(kinds) > 12 ? "all but " + kinds_text(kAnyKind & ~kinds)
                                                                         : kinds_text(kinds);
}

std::string limits_of(const Kernel& kernel) {
  std::vector<std::string> limits;
  if (kernel.lowest_rank > 0) limits.push_back(cat("below rank ", kernel.lowest_rank));
  if (kernel.highest_rank < limits::kRank) limits.push_back(cat("above rank ", kernel.highest_rank));
  if (kernel.broadcast_rank < limits::kRank)
    limits.push_back(cat("with broadcasting above rank ", kernel.broadcast_rank));
  if (!kernel.constants.empty()) limits.push_back(cat("with a computed input ", join(kernel.constants, " or ")));
  for (const Form& form : kernel.refuses) limits.emplace_back(form.words);
  return join(limits, "; ");
}

std::string general_limits_of(const Backend& backend) {
  Kernel all{.highest_rank = backend.highest_rank, .refuses = backend.refuses};
  if (backend.shapes != Shapes::Any)
    all.refuses.push_back({backend.shapes == Shapes::Fixed ? "with open sizes" : "with sizes that depend on data"});
  const std::string limits = limits_of(all);
  if (limits.empty() && backend.tensor_kinds == kAnyKind) return {};
  return cat("| Every operator | ", types_of(backend.tensor_kinds), " | ", limits, " |\n");
}

std::string section_of(const Backend& backend) {
  std::string text = cat("\n### ", backend.name, "\n\n| Miscomputes | Types | Form |\n|---|---|---|\n");
  for (const Defect& defect : backend.defects)
    text += cat("| ", names_of(defect.ops), " | ", types_of(defect.kinds), " | ", defect.form.words,
                defect.crashes ? " (fails)" : "", " |\n");
  for (const Hazard* hazard : backend.hazards) text += cat("| | | ", hazard->reason, " |\n");
  text += cat("\n<details><summary>What it takes</summary>\n\n| Operators | Types | But not |\n|---|---|---|\n",
              general_limits_of(backend));
  for (const Kernel& kernel : backend.kernels)
    text += cat("| ", names_of(kernel.ops), " | ", types_of(kernel.kinds), " | ", limits_of(kernel), " |\n");
  return text + "\n</details>\n";
}

TEST(Targets, TheDocsListTheRewritesAndTheProfiles) {
  const std::string page = repository_file("docs/targets.md");
  constexpr std::string_view kMarker = "<!-- The rest is made by tests/core/targets/docs_test.cpp. -->\n";
  const size_t start = page.find(kMarker);
  ASSERT_NE(start, std::string::npos);
  std::string text = cat(page.substr(0, start), kMarker, "\n## Rewrites\n\n| Name | What it does |\n|---|---|\n");
  for (const TargetRewrite& rewrite : all_rewrites()) {
    if (!rewrite.description.empty()) text += cat("| `", rewrite.name, "` | ", rewrite.description, " |\n");
  }
  text += "\n## Profiles\n";
  std::set<const Backend*> shown;
  for (const Target* target : all_targets()) {
    for (const Backend* backend : {target->runtime, target->accelerator}) {
      if (backend && shown.insert(backend).second) text += section_of(*backend);
    }
  }
  expect_repository_file("docs/targets.md", text);
}

}  // namespace
}  // namespace circlet::targets
