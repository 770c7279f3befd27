#include "cli/print_target.h"

#include "cli/print.h"

namespace circlet::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string counts_table(const Counts& counts) {
  Rows rows;
  for (const auto& [name, count] : counts) rows.push_back({name, grouped(count)});
  return table(rows);
}

std::string obstacle_table(const std::vector<ObstacleInfo>& obstacles, bool lists_nodes) {
  Rows rows;
  Counts by_reason;
  for (const ObstacleInfo& obstacle : obstacles) {
    rows.push_back({obstacle.node.empty() ? "-" : obstacle.node, obstacle.reason});
    ++by_reason[obstacle.reason];
  }
  return lists_nodes ? table(rows) : counts_table(by_reason);
}

}  // namespace

std::string target_text(const TargetReport& report, bool lists_nodes) {
  const std::string_view name = target_named(report.name).name;
  std::string text;
  if (!report.rewrites.empty()) text += cat("Rewritten for ", name, "\n", counts_table(report.rewrites));
  if (!report.fallback.empty())
    text += cat("Left to the CPU's plain kernels (", grouped(std::ssize(report.fallback)), ")\n",
                obstacle_table(report.fallback, lists_nodes));
  if (report.arena_bytes && report.resolver_calls) {
    text += cat("For TFLite Micro\n",
                table({{"Arena", cat("about ", grouped(static_cast<int64_t>(*report.arena_bytes)), " bytes")},
                       {"Resolver", cat("MicroMutableOpResolver<", report.resolver_calls->size(), ">")},
                       {"Operators", join(*report.resolver_calls)}}));
  }
  if (report.obstacles.empty()) return text;
  return cat(text, "Obstacles on ", name, " (", grouped(std::ssize(report.obstacles)), ")\n",
             obstacle_table(report.obstacles, lists_nodes));
}

}  // namespace circlet::cli
