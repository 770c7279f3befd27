#include "schema/options.h"

#include <flatbuffers/reflection.h>

#include <algorithm>
#include <unordered_map>

#include "options_bfbs_generated.h"
#include "support/error.h"

namespace circlet {
namespace {

const reflection::Schema& schema() { return *reflection::GetSchema(Conv2DOptionsBinarySchema::data()); }

template <class Annotated>
const char* attribute(const Annotated& item, const char* key) {
  const reflection::KeyValue* entry = item.attributes() ? item.attributes()->LookupByKey(key) : nullptr;
  return entry ? entry->value()->c_str() : nullptr;
}

OptionField describe(const reflection::Field& field) {
  const bool is_vector = field.type()->base_type() == reflection::Vector;
  const reflection::BaseType scalar = is_vector ? field.type()->element() : field.type()->base_type();
  OptionField result{
      .name = field.name()->string_view(),
      .vtable_offset = field.offset(),
      .width = static_cast<uint8_t>(flatbuffers::GetTypeSize(scalar)),
      .is_signed = scalar == reflection::Byte || scalar == reflection::Int || scalar == reflection::Long,
      .names_subgraph = attribute(field, "subgraph") != nullptr,
      .tflite_only = attribute(field, "tflite_only") != nullptr,
  };
  if (scalar == reflection::String)
    result.fallback = std::string();
  else if (scalar == reflection::Float)
    result.fallback = is_vector ? OptionValue(std::vector<float>()) : static_cast<float>(field.default_real());
  else
    result.fallback = is_vector ? OptionValue(std::vector<int64_t>()) : field.default_integer();
  if (field.type()->index() >= 0) {
    const reflection::Enum& enumeration = *schema().enums()->Get(field.type()->index());
    result.is_dtype = enumeration.name()->string_view() == "circlet.DType";
    for (const auto* member : *enumeration.values()) {
      result.enumerators.emplace_back(member->name()->string_view(), member->value());
    }
  }
  return result;
}

std::vector<OptionsTable> load_tables() {
  std::vector<OptionsTable> tables;
  for (const bool second : {false, true}) {
    const auto* tags = schema().enums()->LookupByKey(second ? "circlet.BuiltinOptions2" : "circlet.BuiltinOptions");
    for (const auto* member : *tags->values()) {
      if (member->value() == 0) continue;
      OptionsTable table{.name = member->name()->string_view(),
                         .in_second_union = second,
                         .tag = static_cast<uint8_t>(member->value())};
      for (const auto* field : *schema().objects()->Get(member->union_type()->index())->fields()) {
        if (field->deprecated())
          table.deprecated_slots.push_back(field->offset());
        else
          table.fields.push_back(describe(*field));
      }
      std::ranges::sort(table.fields, {}, &OptionField::vtable_offset);
      table.fallbacks = std::make_shared<std::vector<OptionValue>>();
      for (const OptionField& field : table.fields) table.fallbacks->push_back(field.fallback);
      tables.push_back(std::move(table));
    }
  }
  return tables;
}

const std::vector<OptionsTable>& tables() {
  static const std::vector<OptionsTable> all = load_tables();
  return all;
}

std::unordered_map<Op, OpFacts> load_facts() {
  std::unordered_map<Op, OpFacts> all;
  for (const auto* member : *schema().enums()->LookupByKey("circlet.Op")->values()) {
    OpFacts& entry = all[static_cast<Op>(member->value())];
    if (const char* name = attribute(*member, "options")) {
      entry.options = &*std::ranges::find(tables(), std::string_view(name), &OptionsTable::name);
    }
    if (const char* version = attribute(*member, "first_version")) entry.first_version = std::stoi(version);
    entry.one_imports = attribute(*member, "one_imports") != nullptr;
    entry.stateful = attribute(*member, "stateful") != nullptr;
  }
  return all;
}

}  // namespace

const OpFacts& facts(Op op) {
  static const std::unordered_map<Op, OpFacts> all = load_facts();
  // An operator from a later schema may do anything.
  static const OpFacts unknown{.stateful = true};
  const auto found = all.find(op);
  return found == all.end() ? unknown : found->second;
}

const OptionsTable* options_table(bool in_second_union, uint8_t tag) {
  for (const OptionsTable& table : tables()) {
    if (table.in_second_union == in_second_union && table.tag == tag) return &table;
  }
  return nullptr;
}

std::string to_text(Op op) {
  const std::string name = EnumNameOp(op);
  return name.empty() ? cat("OPERATOR_", static_cast<int>(op)) : name;
}

std::optional<Op> op_named(std::string_view name) {
  for (const Op op : EnumValuesOp()) {
    if (EnumNameOp(op) == name) return op;
  }
  return std::nullopt;
}

Options::Options(const OptionsTable* table) : table_(table), values_(table ? table->fallbacks : nullptr) {}

bool Options::operator==(const Options& other) const {
  return table_ == other.table_ && std::ranges::equal(values(), other.values());
}

bool Options::has(std::string_view name) const {
  return table_ && std::ranges::contains(table_->fields, name, &OptionField::name);
}

const OptionField& Options::field(std::string_view name) const {
  if (table_) {
    const auto found = std::ranges::find(table_->fields, name, &OptionField::name);
    if (found != table_->fields.end()) return *found;
  }
  bug(table_ ? table_->name : "an operator without options", " has no field '", name, "'");
}

const OptionValue& Options::value(std::string_view name) const {
  const OptionField& wanted = field(name);
  return (*values_)[&wanted - table_->fields.data()];
}

void Options::set(const Option& option) {
  const OptionField& target = field(option.name);
  if (option.value.index() != target.fallback.index())
    bug("option '", option.name, "' is given the wrong kind of value");
  const auto* integer = std::get_if<int64_t>(&option.value);
  if (integer && target.width < 8 && (*integer < INT32_MIN || *integer > (target.is_signed ? INT32_MAX : UINT32_MAX))) {
    unsupported(option.name, " is ", *integer, ", which does not fit in 32 bits");
  }
  const ptrdiff_t index = &target - table_->fields.data();
  if (integer && (*values_)[index] == option.value) return;
  if (values_.use_count() > 1) values_ = std::make_shared<std::vector<OptionValue>>(*values_);
  (*values_)[index] = option.value;
}

std::vector<std::pair<std::string, std::string>> Options::described() const {
  std::vector<std::pair<std::string, std::string>> result;
  for (size_t i = 0; i < values().size(); ++i) {
    const OptionField& field = table_->fields[i];
    // SAME is the default only by accident of numbering, and a reader would miss it.
    if (values()[i] == field.fallback && field.name != "padding") continue;
    std::string text = std::visit([](const auto& value) { return to_text(value); }, values()[i]);
    for (const auto& [name, number] : field.enumerators) {
      if (values()[i] == OptionValue(number)) text = name;
    }
    result.emplace_back(field.name, std::move(text));
  }
  return result;
}

}  // namespace circlet
