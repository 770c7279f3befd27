// An operator's options, held generically: the fields, types and defaults come from options.fbs by reflection.
// One reader, writer, printer and comparison thus serves every table, including those Circlet has no rule for.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schema/enums.h"

namespace circlet {

// Booleans and enumerators are integers.
using OptionValue = std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>>;

struct OptionField {
  std::string_view name;
  uint16_t vtable_offset;
  uint8_t width;  // Bytes of the scalar, or of one element.
  bool is_signed;
  bool names_subgraph;  // Whether it holds indices of subgraphs.
  bool is_dtype;
  bool tflite_only;
  OptionValue fallback;  // The schema's default. It also gives the field's kind.
  std::vector<std::pair<std::string_view, int64_t>> enumerators;
};

struct OptionsTable {
  std::string_view name;
  bool in_second_union;  // BuiltinOptions2, and not BuiltinOptions.
  uint8_t tag;           // Its number in that union.
  std::vector<OptionField> fields;
  std::shared_ptr<std::vector<OptionValue>> fallbacks;
  std::vector<uint16_t> deprecated_slots;  // Old files fill these, and no runtime reads them.
};

// What enums.fbs says about an operator.
struct OpFacts {
  const OptionsTable* options = nullptr;
  bool one_imports = false;  // Whether ONE's compiler can read it.
  bool stateful = false;
  int first_version = 1;
};

const OpFacts& facts(Op op);
const OptionsTable* options_table(bool in_second_union, uint8_t tag);
inline bool is_circle_only(Op op) { return static_cast<int>(op) < 0; }
std::string to_text(Op op);
std::optional<Op> op_named(std::string_view name);

// One field and its value, as in {"padding", Padding::SAME} or {"stride_w", 2}.
struct Option {
  template <class T>
  Option(std::string_view field, T given) : name(field) {
    if constexpr (std::is_floating_point_v<T>)
      value = static_cast<float>(given);
    else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
      value = static_cast<int64_t>(given);
    else
      value = std::move(given);
  }

  std::string_view name;
  OptionValue value;
};

class Options {
 public:
  Options() = default;
  explicit Options(const OptionsTable* table);

  const OptionsTable* table() const { return table_; }
  // In the order of table()->fields.
  std::span<const OptionValue> values() const { return values_ ? *values_ : std::span<const OptionValue>(); }

  bool has(std::string_view name) const;
  // Naming a field that the table lacks is a bug, and throws.
  const OptionField& field(std::string_view name) const;
  void set(const Option& option);

  template <class T = int64_t>
  T get(std::string_view name) const {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
      return static_cast<T>(std::get<int64_t>(value(name)));
    else
      return std::get<T>(value(name));
  }

  // The fields that differ from their defaults, as name and readable value.
  std::vector<std::pair<std::string, std::string>> described() const;

  bool operator==(const Options& other) const;

 private:
  const OptionValue& value(std::string_view name) const;

  const OptionsTable* table_ = nullptr;
  std::shared_ptr<std::vector<OptionValue>> values_;  // Copies share them, until one is set.
};

}  // namespace circlet
