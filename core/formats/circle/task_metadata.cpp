// A FlatBuffer's offsets point towards its end. So the new tables go in front of the old bytes and point into them, and
// all that no edit touches stays as it is, unread.
#include "formats/circle/task_metadata.h"

#include <flatbuffers/flatbuffer_builder.h>

#include <algorithm>

#include "formats/circle/flat_table.h"

namespace circlet::circle {
namespace {

// Each table's fields, by their slots. Every one holds an offset, apart from a process unit's kind.
constexpr uint16_t slot_of(int index) { return static_cast<uint16_t>(4 + 2 * index); }
struct ModelFields {
  static constexpr uint16_t kSubgraphs = slot_of(3), kEnd = slot_of(8);
};
struct SubgraphFields {
  static constexpr uint16_t kInputs = slot_of(2), kOutputs = slot_of(3), kInputUnits = slot_of(5),
                            kOutputUnits = slot_of(6), kInputGroups = slot_of(7), kOutputGroups = slot_of(8),
                            kCustom = slot_of(9), kEnd = slot_of(10);
};
struct TensorFields {
  static constexpr uint16_t kName = slot_of(0), kAxisNames = slot_of(2), kUnits = slot_of(4), kStats = slot_of(5),
                            kEnd = slot_of(7);
};
struct UnitFields {
  static constexpr uint16_t kKind = slot_of(0), kOptions = slot_of(1);
  static constexpr uint8_t kNormalization = 1;
};
// A normalization has a mean and a deviation, statistics have a maximum and a minimum, and a group has a name and
// members.
constexpr uint16_t kFirstField = slot_of(0), kSecondField = slot_of(1);

bool bears_on_task_metadata(const InterfaceChange& change) {
  return std::holds_alternative<InterfaceChange::Moved>(change.what) ||
         std::holds_alternative<InterfaceChange::Renamed>(change.what) ||
         std::holds_alternative<InterfaceChange::Normalized>(change.what) ||
         std::holds_alternative<InterfaceChange::Transposed>(change.what);
}

class TaskMetadataEditor {
 public:
  TaskMetadataEditor(const Array& stored, Model& model) : model_(model) {
    constexpr size_t kLargestAlignment = 16;
    file_.source = memory_source(std::string(kTaskMetadata), {stored.bytes().begin(), stored.bytes().end()});
    builder_.PreAlign(stored.bytes().size(), kLargestAlignment);
    builder_.PushBytes(reinterpret_cast<const uint8_t*>(stored.bytes().data()), stored.bytes().size());
    old_start_ = builder_.GetSize();
  }

  Array edited() {
    const FlatTable root = FlatTable::root(file_);
    const std::vector<FlatTable> subgraphs = root.tables(ModelFields::kSubgraphs, "a subgraph");
    std::vector<Offset> list;
    for (const FlatTable& each : subgraphs) list.push_back(list.empty() ? main_subgraph(each) : old(each.position()));
    builder_.Finish(copy_of(root, ModelFields::kEnd, {{ModelFields::kSubgraphs, vector_of(list)}}), "M001");
    return Array::of(
        std::vector<uint8_t>(builder_.GetBufferPointer(), builder_.GetBufferPointer() + builder_.GetSize()));
  }

 private:
  using Offset = flatbuffers::Offset<void>;
  using Fields = std::map<uint16_t, Offset>;  // A null offset leaves the field out.

  Offset old(uint64_t position) const {
    if (position >= file_.source->size()) fail("it is damaged");
    return position == 0 ? Offset() : Offset(static_cast<uint32_t>(old_start_ - position));
  }

  template <class T>
  Offset vector_of(const std::vector<T>& items) {
    return builder_.CreateVector(items).Union();
  }

  Offset table_of(const Fields& fields) {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const auto& [slot, offset] : fields) builder_.AddOffset(slot, offset);
    return builder_.EndTable(start);
  }

  Offset copy_of(const FlatTable& table, uint16_t end, Fields fields) {
    for (uint16_t slot = kFirstField; slot < end; slot += 2) fields.try_emplace(slot, old(table.target(slot)));
    if (table.has_unread()) fail("it has a field that Circlet does not know");
    return table_of(fields);
  }

  Offset main_subgraph(const FlatTable& subgraph) {
    Fields fields;
    add_ports(subgraph, Side::Input, fields);
    // The decoding of a detector's or a segmenter's outputs, which holds only while they are all there.
    if (!add_ports(subgraph, Side::Output, fields)) fields[SubgraphFields::kCustom] = {};
    return copy_of(subgraph, SubgraphFields::kEnd, fields);
  }

  // Returns whether every port of the source is left.
  bool add_ports(const FlatTable& subgraph, Side side, Fields& fields) {
    const bool is_input = side == Side::Input;
    const uint16_t slot = is_input ? SubgraphFields::kInputs : SubgraphFields::kOutputs;
    const std::vector<FlatTable> described = subgraph.tables(slot, "a tensor");
    if (described.empty()) return true;
    std::vector<Offset> list;
    std::set<size_t> kept;
    std::map<std::string, std::string> names;  // Of those kept: the old name in the metadata, and the new one.
    for (const std::string& name : port_names(model_, side)) {
      const size_t position = list.size();
      const auto* moved = change_to<InterfaceChange::Moved>(model_.interface_changes, side, position);
      const size_t from = moved ? moved->source_position.value_or(SIZE_MAX) : position;
      if (from >= described.size()) {
        list.push_back(table_of({{TensorFields::kName, builder_.CreateString(name).Union()}}));
        continue;
      }
      // Most names say what a tensor means, as `location` does, and a library looks for them.
      const std::string own = described[from].string(TensorFields::kName);
      const auto* renamed = change_to<InterfaceChange::Renamed>(model_.interface_changes, side, position);
      names[own] = renamed && renamed->from == own ? name : own;
      list.push_back(port(described[from], side, position, names[own]));
      kept.insert(from);
    }
    fields[slot] = vector_of(list);
    const uint16_t groups = is_input ? SubgraphFields::kInputGroups : SubgraphFields::kOutputGroups;
    if (subgraph.has(groups)) fields[groups] = whole_groups(subgraph.tables(groups, "a group"), names);
    if (kept.size() == described.size()) return true;
    // A tokenizer, say, which fills several inputs at once.
    if (kept.empty() || !is_input) fields[is_input ? SubgraphFields::kInputUnits : SubgraphFields::kOutputUnits] = {};
    return false;
  }

  Offset whole_groups(const std::vector<FlatTable>& groups, const std::map<std::string, std::string>& names) {
    std::vector<Offset> list;
    for (const FlatTable& group : groups) {
      std::vector<std::string> members = group.strings(kSecondField);
      if (!std::ranges::all_of(members, [&](const std::string& name) { return names.contains(name); })) continue;
      for (std::string& name : members) name = names.at(name);
      list.push_back(copy_of(group, slot_of(2), {{kSecondField, builder_.CreateVectorOfStrings(members).Union()}}));
    }
    return vector_of(list);
  }

  Offset port(const FlatTable& tensor, Side side, size_t position, const std::string& name) {
    Fields fields;
    if (tensor.has(TensorFields::kName)) fields[TensorFields::kName] = builder_.CreateString(name).Union();
    const std::vector<std::string> axes = tensor.strings(TensorFields::kAxisNames);
    const auto* transposed = change_to<InterfaceChange::Transposed>(model_.interface_changes, side, position);
    if (transposed && axes.size() == transposed->order.size())
      fields[TensorFields::kAxisNames] = builder_.CreateVectorOfStrings(permuted(axes, transposed->order)).Union();
    if (const auto* change = change_to<InterfaceChange::Normalized>(model_.interface_changes, side, position)) {
      std::vector<Offset> units;
      for (const FlatTable& unit : tensor.tables(TensorFields::kUnits, "a process unit"))
        units.push_back(process_unit(unit, *change));
      if (!units.empty()) fields[TensorFields::kUnits] = vector_of(units);
      if (const auto stats = tensor.table(TensorFields::kStats, "the statistics")) {
        fields[TensorFields::kStats] =
            table_of({{kFirstField, raw_values(stats->vector<float>(kFirstField), *change)},
                      {kSecondField, raw_values(stats->vector<float>(kSecondField), *change)}});
      }
    }
    return copy_of(tensor, TensorFields::kEnd, fields);
  }

  static float for_channel(const std::vector<float>& list, size_t channel) { return list[channel % list.size()]; }

  Offset raw_values(const std::vector<float>& values, const InterfaceChange::Normalized& change) {
    if (values.empty()) return {};
    std::vector<float> raw(std::max(values.size(), change.mean.size()));
    for (size_t i = 0; i < raw.size(); ++i)
      raw[i] = for_channel(values, i) * for_channel(change.deviation, i) + for_channel(change.mean, i);
    return vector_of(raw);
  }

  // What is left for the caller to do, now that the model does a part: nothing, if both had the same numbers.
  Offset process_unit(const FlatTable& unit, const InterfaceChange::Normalized& change) {
    const bool normalizes = unit.scalar<uint8_t>(UnitFields::kKind) == UnitFields::kNormalization;
    const std::optional<FlatTable> options =
        normalizes ? unit.table(UnitFields::kOptions, "the options") : std::nullopt;
    if (!options) return old(unit.position());
    const std::vector<float> old_mean = options->vector<float>(kFirstField);
    const std::vector<float> old_deviation = options->vector<float>(kSecondField);
    if (old_mean.empty() || old_deviation.empty()) return old(unit.position());
    std::vector<float> mean;
    std::vector<float> deviation;
    for (size_t i = 0; i < std::max({old_mean.size(), old_deviation.size(), change.mean.size()}); ++i) {
      deviation.push_back(for_channel(old_deviation, i) / for_channel(change.deviation, i));
      mean.push_back(for_channel(old_mean, i) - for_channel(change.mean, i) * deviation.back());
    }
    const auto is_uniform = [](const std::vector<float>& list) {
      return std::ranges::count(list, list[0]) == std::ssize(list);
    };
    if (is_uniform(mean) && is_uniform(deviation)) {
      mean.resize(1);
      deviation.resize(1);
    } else {
      model_.report(Severity::Warning, {},
                    cat("the metadata now asks the caller for the mean ", mean, " and the deviation ", deviation,
                        ", and MediaPipe takes only one for all channels. It had ", old_mean, " and ", old_deviation));
    }
    const Offset rest = table_of({{kFirstField, vector_of(mean)}, {kSecondField, vector_of(deviation)}});
    const flatbuffers::uoffset_t start = builder_.StartTable();
    builder_.AddOffset(UnitFields::kOptions, rest);
    builder_.AddElement<uint8_t>(UnitFields::kKind, UnitFields::kNormalization);
    return builder_.EndTable(start);
  }

  Model& model_;
  FlatFile file_;
  flatbuffers::FlatBufferBuilder builder_;
  uint64_t old_start_;  // As the builder counts: from the end.
};

}  // namespace

std::optional<Constant> current_task_metadata(const Constant& stored, Model& model) {
  const bool has_lost_all_inputs = model.main().inputs().empty();
  if (std::ranges::none_of(model.interface_changes, bears_on_task_metadata) && !has_lost_all_inputs) return stored;
  try {
    return TaskMetadataEditor(stored.load(), model).edited();
  } catch (const Error& error) {
    model.report(Severity::Warning, {},
                 cat("the metadata for MediaPipe and the Task Library cannot follow the edits, and is left out: ",
                     error.what()));
    return std::nullopt;
  }
}

}  // namespace circlet::circle
