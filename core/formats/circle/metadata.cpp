#include "formats/circle/metadata.h"

#include <algorithm>
#include <cstring>

#include "formats/circle/control_edges.h"
#include "formats/circle/runtime_version.h"
#include "formats/circle/task_metadata.h"

namespace circlet::circle {
namespace {

constexpr std::string_view kSourceTable = "ONE_source_table";
constexpr std::string_view kOpTable = "ONE_op_table";
constexpr std::string_view kRuntimeVersion = "min_runtime_version";

using SourceIds = std::vector<uint32_t>;

class TableWriter {
 public:
  void add(size_t number) {
    for (int shift = 0; shift < 32; shift += 8) bytes_.push_back(static_cast<uint8_t>(number >> shift));
  }
  void add(const std::string& text) {
    add(text.size() + 1);
    bytes_.insert(bytes_.end(), text.c_str(), text.c_str() + text.size() + 1);
  }
  Metadata named(std::string_view name) const { return {std::string(name), Array::of(bytes_)}; }

 private:
  std::vector<uint8_t> bytes_;
};

// For each operator of the source file, the ids that the file's own table gives it. A damaged table ends early.
std::map<uint32_t, SourceIds> parse_op_table(const Constant& table) {
  std::vector<uint32_t> words(table.byte_size() / sizeof(uint32_t));
  table.read(0, std::as_writable_bytes(std::span(words)));
  std::map<uint32_t, SourceIds> ids;
  for (size_t at = 1; at + 2 <= words.size() && words[at + 1] <= words.size() - at - 2; at += 2 + words[at + 1]) {
    const std::span<const uint32_t> own = std::span(words).subspan(at + 2, words[at + 1]);
    ids[words[at]].assign(own.begin(), own.end());
  }
  return ids;
}

// Each source node's index among those of the main graph.
std::map<uint32_t, uint32_t> main_graph_indices(const Model& model) {
  std::map<uint32_t, uint32_t> indices;
  for (uint32_t i = 0; i < model.source_nodes.size(); ++i) {
    if (model.source_nodes[i].in_main_graph) indices.emplace(i, indices.size());
  }
  return indices;
}

Metadata source_table(const Model& model) {
  const std::map<uint32_t, uint32_t> indices = main_graph_indices(model);
  TableWriter table;
  table.add(indices.size());
  for (const auto& [node, index] : indices) {
    table.add(index);
    table.add(model.source_nodes[node].name);
  }
  return table.named(kSourceTable);
}

Metadata op_table(const Model& model, const std::vector<Node*>& schedule, const Metadata* earlier) {
  const std::map<uint32_t, uint32_t> indices = main_graph_indices(model);
  std::map<uint32_t, SourceIds> earlier_ids =
      earlier ? parse_op_table(earlier->bytes) : std::map<uint32_t, SourceIds>();
  TableWriter table;
  table.add(schedule.size());
  for (size_t i = 0; i < schedule.size(); ++i) {
    std::set<uint32_t> ids;
    for (const uint32_t origin : schedule[i]->origin.all) {
      if (const auto index = indices.find(origin); index != indices.end()) {
        ids.insert_range(earlier ? earlier_ids[model.source_nodes[origin].position] : SourceIds{index->second});
      }
    }
    table.add(i);
    table.add(ids.size());
    for (const uint32_t id : ids) table.add(id);
  }
  return table.named(kOpTable);
}

bool is_unchanged(Model& model) {
  const auto is_resized = [](Value input) { return input.tensor().resized; };
  return model.interface_changes.empty() && std::ranges::none_of(model.main().all_nodes(), &Node::is_erased) &&
         std::ranges::none_of(model.main().inputs(), is_resized) &&
         model.main().all_nodes().size() == main_graph_indices(model).size();
}

// TFLite's converter pads the text with zeros to this length, and its tools overwrite it in place.
constexpr size_t kRuntimeVersionBytes = 16;

Metadata runtime_version_entry(const Release& release) {
  const std::string text = cat(release[0], ".", release[1], ".", release[2]);
  std::vector<uint8_t> bytes(text.begin(), text.end());
  bytes.resize(kRuntimeVersionBytes);
  return {std::string(kRuntimeVersion), Array::of(bytes)};
}

// A later release than the operators need stays, since the source's maker may know of another reason for it.
void update_runtime_version(std::vector<Metadata>& metadata, Model& model, Format format) {
  const auto entry = std::ranges::find(metadata, kRuntimeVersion, &Metadata::name);
  if (entry == metadata.end()) {
    if (format == Format::Tflite) metadata.push_back(runtime_version_entry(oldest_runtime(model)));
    return;
  }
  std::string stated(std::min<uint64_t>(entry->bytes.byte_size(), kRuntimeVersionBytes), '\0');
  entry->bytes.read(0, std::as_writable_bytes(std::span(stated)));
  const Release needed = oldest_runtime(model);
  if (parse_release(stated) < needed) *entry = runtime_version_entry(needed);
}

}  // namespace

std::vector<Metadata> current_metadata(Model& model, Format format, std::span<Graph* const> graphs) {
  std::vector<Metadata> result;
  for (const Metadata& entry : model.metadata) {
    // TFLite Micro's plan goes by tensor index, and the tensors are numbered anew.
    if (entry.name == "OfflineMemoryAllocation" || (entry.name == "ONE_execution_plan_table" && !is_unchanged(model))) {
      model.report(Severity::Warning, {},
                   cat("the memory plan '", entry.name, "' does not fit the new file, and is left out"));
    } else if (entry.name == kTaskMetadata) {
      if (const std::optional<Constant> bytes = current_task_metadata(entry.bytes, model))
        result.push_back({entry.name, *bytes});
    } else if (entry.name == kControlEdges) {
      result.push_back({entry.name, write_control_edges(model, graphs)});
    } else {
      result.push_back(entry.name == kOpTable ? op_table(model, model.main().schedule(), &entry) : entry);
    }
  }
  if (model.writes_origins && !std::ranges::contains(result, kOpTable, &Metadata::name)) {
    std::erase_if(result, [](const Metadata& entry) { return entry.name == kSourceTable; });
    result.insert(result.end(), {source_table(model), op_table(model, model.main().schedule(), nullptr)});
  }
  update_runtime_version(result, model, format);
  return result;
}

}  // namespace circlet::circle
