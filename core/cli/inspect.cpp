#include "cli/edit_options.h"
#include "cli/files.h"
#include "cli/print.h"
#include "cli/print_target.h"
#include "cli/shared_options.h"

namespace circlet::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string operators_text(const Counts& counts) {
  std::vector<std::pair<int64_t, std::string>> ranked;
  int64_t total = 0;
  for (const auto& [name, count] : counts) {
    ranked.emplace_back(-count, name);
    total += count;
  }
  std::ranges::sort(ranked);
  constexpr size_t kColumns = 4;
  Rows rows((ranked.size() + kColumns - 1) / kColumns);
  for (size_t i = 0; i < ranked.size(); ++i)
    rows[i % rows.size()].push_back(cat(ranked[i].second, " ", grouped(-ranked[i].first), " "));
  return cat("Operators (", grouped(total), ")\n", table(rows));
}

std::string multiply_adds_text(const SizeInfo& count) {
  constexpr size_t kLongestFormula = 60;
  if (const auto* number = std::get_if<int64_t>(&count)) return grouped(*number);
  const auto* formula = std::get_if<std::string>(&count);
  return formula && formula->size() <= kLongestFormula ? *formula : "known once the shapes are fixed";
}

std::string data_files_text(const std::vector<DataFile>& files) {
  const auto absent =
      std::ranges::count_if(files, [](const DataFile& file) { return !file.size || *file.size < file.needed; });
  return cat(files.size(),
             absent > 0 ? cat(" (", absent, " missing or short; only converting and running need them)") : "");
}

std::string summary(const Report& report) {
  std::string text = cat("Inputs\n", tensor_table(report.inputs), "Outputs\n", tensor_table(report.outputs));
  Rows conditions;
  for (const ConditionInfo& condition : report.conditions)
    conditions.push_back({condition.holds, "for " + condition.node});
  if (!conditions.empty()) text += "Conditions\n" + table(conditions);
  text += operators_text(report.operators);
  Rows totals{{"Format", to_text(report.format)},
              {"Parameters", grouped(report.parameters)},
              {"Multiply-adds", multiply_adds_text(report.multiply_adds)}};
  if (!report.data_files.empty()) totals.push_back({"Data files", data_files_text(report.data_files)});
  text += "Model\n" + table(totals);
  return report.tensors.empty() ? text : cat(text, "Tensors\n", tensor_table(report.tensors));
}

int inspect(const Arguments& arguments) {
  const InspectOptions request{.shapes = shapes_of(arguments),
                               .tensors = arguments.has("--json") || arguments.has("--tensors"),
                               .target = target_of(arguments),
                               .edits = edit_options_of(arguments)};
  const Report report = open_model(arguments.get("MODEL")).inspect(request);
  std::vector<ProblemInfo> errors = report.problems;
  std::erase_if(errors, [](const ProblemInfo& problem) { return problem.severity != ProblemInfo::Level::Error; });
  const bool has_obstacles = report.target && !report.target->obstacles.empty();
  if (arguments.has("--json")) {
    print_json(report);
    return print_problems(errors) || has_obstacles ? 1 : 0;
  }
  if (errors.empty() || arguments.has("--tensors")) print(summary(report));
  if (report.target) print(target_text(*report.target, true));
  if (report.target && !has_obstacles)
    print(cat("Nothing stands in the way on ", target_named(report.target->name).name, ".\n"));
  return print_problems(report.problems) || has_obstacles ? 1 : 0;
}

const Registration kInspect({
    .name = "inspect",
    .summary = "Show a model's shapes, and which input sizes it accepts",
    .parameters = model_parameters({{"--tensors", Parameter::Kind::Switch, "List every tensor"},
                                    target_parameter(),
                                    {"--json", Parameter::Kind::Switch, "Print the whole report as JSON"}}),
    .run = inspect,
});

}  // namespace
}  // namespace circlet::cli
