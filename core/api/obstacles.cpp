#include "api/obstacles.h"

#include "edit/cut/plan.h"

namespace circlet {
namespace {

std::string listed(std::vector<std::string> lines) {
  constexpr size_t kMostLines = 40;
  if (lines.size() > kMostLines) {
    const size_t more = lines.size() - kMostLines;
    lines.resize(kMostLines);
    lines.push_back(cat("and ", more, " more"));
  }
  return cat("\n  ", join(lines, "\n  "));
}

// A line to end a message with. Empty if no cut would leave anything.
std::string cut_advice(const Model& model, const ModelFile& file, const std::set<uint32_t>& source_nodes) {
  std::set<std::string> results;
  for (const uint32_t index : source_nodes) {
    const SourceNode& node = model.source_nodes[index];
    // What stands for an input or an output of a type that Circle lacks goes by that tensor's name.
    if (node.outputs.empty()) results.insert(node.name);
    if (node.in_main_graph) results.insert_range(node.outputs);
  }
  const std::string options = edits::cut_that_avoids(file.outline(), results);
  return options.empty() ? "" : cat("\nTo convert the rest, cut the model: ", options);
}

}  // namespace

std::string problem_text(const Model& model, const Problem& problem) {
  if (!problem.source_node) return problem.message;
  const SourceNode& node = model.source_nodes[*problem.source_node];
  return cat(node.op, " '", node.name, "': ", problem.message);
}

void require_no_errors(const Model& model) {
  std::vector<std::string> lines;
  for (const Problem& problem : model.problems) {
    if (problem.severity == Severity::Error) lines.push_back(problem_text(model, problem));
  }
  if (!lines.empty())
    fail(lines.size() == 1 ? lines[0] : cat("the model has ", lines.size(), " problems:", listed(lines)));
}

void require_data_files(const Model& model) {
  std::vector<std::string> lines;
  for (const DataFile& file : model.data_files) {
    if (!file.size)
      lines.push_back(cat("'", file.name, "' ", file.fault.value_or("is missing")));
    else if (*file.size < file.needed)
      lines.push_back(cat("'", file.name, "' has ", *file.size, " bytes, but ", file.needed, " are needed"));
  }
  if (!lines.empty()) fail("the model's weights are in data files, which must be beside it and whole:", listed(lines));
}

void require_no_obstacles(const Model& model, const ModelFile& file, const Target& target,
                          const targets::Survey& survey) {
  if (survey.obstacles.empty()) return;
  std::map<std::string, std::set<uint32_t>> nodes_by_reason;
  for (const targets::Obstacle& obstacle : survey.obstacles) {
    std::set<uint32_t>& nodes = nodes_by_reason[obstacle.reason];
    if (obstacle.source_node) nodes.insert(*obstacle.source_node);
  }
  std::vector<std::string> lines;
  std::set<uint32_t> all;
  for (const auto& [reason, nodes] : nodes_by_reason) {
    all.insert_range(nodes);
    lines.push_back(reason);
    if (nodes.empty()) continue;
    const SourceNode& example = model.source_nodes[*nodes.begin()];
    lines.back() +=
        cat(" (", nodes.size() == 1 ? "" : cat(nodes.size(), " nodes, such as "), example.op, " '", example.name, "')");
  }
  const auto is_at_node = [](const targets::Obstacle& obstacle) { return obstacle.source_node.has_value(); };
  const std::string advice = std::ranges::all_of(survey.obstacles, is_at_node) ? cut_advice(model, file, all) : "";
  unsupported("the model cannot be made to run on ", target.name, ":", listed(lines), advice);
}

void require_lowered(Model& model, const ModelFile& file) {
  std::vector<std::string> unknown;
  for (const Problem& problem : model.problems) {
    if (problem.severity == Severity::Unsupported && !problem.source_node) unknown.push_back(problem.message);
  }
  if (!unknown.empty()) unsupported("the file holds what Circlet can neither keep nor compute with:", listed(unknown));

  std::map<uint32_t, const Node*> opaque;
  for (Graph* graph : model.live_graphs()) {
    for (const Node& node : graph->all_nodes()) {
      if (!node.is_erased() && !node.opaque_reason.empty()) opaque.emplace(node.origin.main.value(), &node);
    }
  }
  if (opaque.empty()) return;
  // Only those with a problem of their own: the others failed for following them.
  std::map<std::pair<std::string, std::string>, std::vector<uint32_t>> groups;
  for (const Problem& problem : model.problems) {
    if (problem.severity == Severity::Unsupported && problem.source_node && opaque.contains(*problem.source_node)) {
      groups[{model.source_nodes[*problem.source_node].op, problem.message}].push_back(*problem.source_node);
    }
  }
  if (groups.empty())
    groups[{opaque.begin()->second->custom_code, opaque.begin()->second->opaque_reason}] = {opaque.begin()->first};
  std::vector<std::string> lines;
  for (const auto& [kind, nodes] : groups) {
    const std::string& example = model.source_nodes[nodes[0]].name;
    lines.push_back(cat(kind.first, nodes.size() == 1 ? " (1 node, '" : cat(" (", nodes.size(), " nodes, such as '"),
                        example, "'): ", kind.second));
  }
  std::set<uint32_t> all;
  for (const auto& [kind, nodes] : groups) {
    for (const uint32_t index : nodes) all.insert_range(opaque.at(index)->origin.all);
  }
  unsupported("these operators cannot be converted:", listed(lines), cut_advice(model, file, all));
}

}  // namespace circlet
