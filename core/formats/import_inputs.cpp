// Binding the user's shapes to the main graph's inputs.
#include <algorithm>
#include <cctype>

#include "formats/import.h"
#include "support/limits.h"

namespace circlet {
namespace {

// Exporters write these for "no name", so two of them say nothing about each other.
bool is_placeholder(std::string_view name) {
  return name.empty() || name == "?" || name == "None" || name == "-1" || name == "unk";
}

// Something that Python would take for a variable.
std::string identifier(std::string_view name) {
  static const std::set<std::string_view> kReserved{
      "min",    "max",   "and",      "or",     "not",     "in",     "is",      "if",    "else",   "elif",
      "for",    "while", "def",      "del",    "as",      "try",    "from",    "class", "import", "lambda",
      "return", "with",  "yield",    "pass",   "raise",   "break",  "None",    "True",  "False",  "assert",
      "async",  "await", "continue", "except", "finally", "global", "nonlocal"};
  std::string result;
  for (const char letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0)
      result += letter;
    else if (letter == '_' || (!result.empty() && result.back() != '_'))
      result += '_';
  }
  if (!name.ends_with('_') && result.ends_with('_')) result.pop_back();
  if (result.empty() || std::isdigit(static_cast<unsigned char>(result[0])) != 0) result = "n" + result;
  return kReserved.contains(result) ? result + "_" : result;
}

// Gives every open size a distinct identifier, and settles which of them the user has fixed or made equal.
class Symbols {
 public:
  // The same for every size that the file gives this name.
  std::string named(const std::string& spelling) {
    if (const auto known = spellings.find(spelling); known != spellings.end()) return known->second;
    return spellings[spelling] = fresh(spelling);
  }

  std::string fresh(std::string_view wanted) {
    const std::string stem = identifier(wanted);
    std::string name = stem;
    while (spellings.contains(name)) name = cat(stem, "_", ++repeats_[stem] + 1);
    spellings[name] = name;
    return name;
  }

  std::string root(std::string name) const {
    for (auto next = aliases_.find(name); next != aliases_.end(); next = aliases_.find(name)) name = next->second;
    return name;
  }

  void fix(const std::string& name, int64_t size, std::string where) {
    const auto [entry, is_new] = fixed_.try_emplace(root(name), size, where);
    if (entry->second.first != size) {
      fail(name, " is ", entry->second.first, " ", entry->second.second, " but ", size, " ", where,
           "; sizes of one name must be equal");
    }
  }

  void rename(const std::string& from, const std::string& to) {
    const std::string old = root(from);
    if (old == root(to)) return;
    aliases_[old] = root(to);
    if (const auto size = fixed_.extract(old)) fix(to, size.mapped().first, size.mapped().second);
  }

  std::optional<int64_t> size_of(const std::string& name) const {
    const auto found = fixed_.find(root(name));
    return found == fixed_.end() ? std::nullopt : std::optional(found->second.first);
  }

  std::map<std::string, std::string> spellings;

 private:
  std::map<std::string, std::string> aliases_;
  std::map<std::string, std::pair<int64_t, std::string>> fixed_;
  std::map<std::string, int> repeats_;
};

using Sizes = std::optional<std::vector<DeclaredSize>>;

std::string shape_text(const std::vector<DeclaredSize>& sizes) {
  std::vector<std::string> words;
  words.reserve(sizes.size());
  for (const DeclaredSize& size : sizes) words.push_back(size.size >= 0 ? to_text(size.size) : size.symbol);
  return to_text(words);
}

std::vector<Sizes> with_symbols(std::span<const DeclaredTensor> inputs, Symbols& symbols) {
  std::vector<Sizes> shapes;
  for (const DeclaredTensor& input : inputs) shapes.push_back(input.shape);
  // The file's own names come first, so that those made up here give way to them.
  for (const bool named : {true, false}) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (size_t axis = 0; shapes[i] && axis < shapes[i]->size(); ++axis) {
        const DeclaredSize& declared = (*inputs[i].shape)[axis];
        if (declared.size >= 0 || is_placeholder(declared.symbol) == named) continue;
        (*shapes[i])[axis].symbol =
            named ? symbols.named(declared.symbol) : symbols.fresh(cat(identifier(inputs[i].name), "_dim", axis));
      }
    }
  }
  return shapes;
}

void apply_shape(const RequestedShape& request, const std::string& input, Sizes& shape, Symbols& symbols) {
  if (!shape || shape->size() != request.sizes.size())
    shape = std::vector<DeclaredSize>(request.sizes.size(), {INT64_MAX, {}});
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    DeclaredSize& size = (*shape)[axis];
    const RequestedSize& wanted = request.sizes[axis];
    if (size.size >= 0 && size.size == wanted.size) continue;
    if (size.size >= 0) size = {-1, symbols.fresh(cat(identifier(input), "_dim", axis))};
    if (wanted.size >= 0)
      symbols.fix(size.symbol, wanted.size, cat("in input '", input, "'"));
    else if (!wanted.symbol.empty())
      symbols.rename(size.symbol, symbols.named(wanted.symbol));
  }
}

void apply_request(const ShapeRequest& request, std::span<const DeclaredTensor> inputs, std::vector<Sizes>& shapes,
                   Symbols& symbols, Model& model) {
  std::vector<std::string> names;
  for (const DeclaredTensor& input : inputs) names.push_back(input.name);
  for (const RequestedShape& wanted : request.input_shapes) {
    const size_t index = find_tensor(wanted.tensor, names, "input");
    if (shapes[index] && shapes[index]->size() != wanted.sizes.size()) {
      const std::string complaint = cat("input '", names[index], "' has the ", shapes[index]->size(), " axes ",
                                        shape_text(*shapes[index]), ", but ", wanted.sizes.size(), " sizes were given");
      // ONE's circle-resizer may change a rank, and Circle cannot tell a scalar from an unknown rank.
      if (model.format == Format::Onnx) fail(complaint);
      model.report(Severity::Warning, {}, complaint);
    }
    apply_shape(wanted, names[index], shapes[index], symbols);
  }
  for (const auto& [spelling, size] : request.dims) {
    const auto known = symbols.spellings.find(spelling);
    if (known == symbols.spellings.end()) {
      std::set<std::string> open;
      for (const auto& entry : symbols.spellings) open.insert(entry.second);
      fail("there is no dimension called '", spelling, "'; ",
           open.empty() ? "the model has no open sizes, so give a whole input shape instead"
                        : cat("the model has ", join(open)));
    }
    if (size < 0 || size > limits::kDimension) fail(spelling, " cannot be ", size);
    symbols.fix(known->second, size, "as a dimension");
  }
}

}  // namespace

std::vector<Value> Import::add_inputs(std::span<const DeclaredTensor> inputs) {
  Symbols symbols;
  std::vector<Sizes> shapes = with_symbols(inputs, symbols);
  try {
    apply_request(request_, inputs, shapes, symbols, model_);
  } catch (const Error& error) {
    model_.report(Severity::Error, {}, error.what());
    symbols = {};
    shapes = with_symbols(inputs, symbols);
  }

  // One atom for each symbol, so that a raised lower bound holds wherever it is used.
  for (const auto& [spelling, name] : symbols.spellings) {
    const std::string root = symbols.root(name);
    const std::optional<int64_t> size = symbols.size_of(name);
    symbols_[spelling] = symbols_.try_emplace(root, size && !keeps_open_ ? *size : Size::symbol(root)).first->second;
  }

  std::vector<Value> values;
  bool only_batch = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Type type{inputs[i].dtype, {}, inputs[i].quantization};
    if (shapes[i]) type.shape.emplace();
    const bool same_rank = shapes[i] && inputs[i].shape && inputs[i].shape->size() == shapes[i]->size();
    bool changed = shapes[i] && !same_rank;
    for (size_t axis = 0; shapes[i] && axis < shapes[i]->size(); ++axis) {
      const DeclaredSize& size = (*shapes[i])[axis];
      type.shape->push_back(size.size >= 0 ? size.size : symbols_.at(size.symbol));
      if (size.size >= 0) continue;
      if (const auto given = symbols.size_of(size.symbol)) {
        given_.try_emplace(symbols.root(size.symbol), inputs[i].name, axis, *given);
        changed = true;
      }
      if (const int64_t declared = same_rank ? (*inputs[i].shape)[axis].size : -1; declared >= 0) {
        changed = resizes_ = true;
        only_batch = only_batch && axis == 0;
        old_batch_ = declared;
      }
    }
    values.push_back(model_.main().add_input(inputs[i].name, std::move(type)));
    values.back().tensor().resized = changed;
  }
  if (!only_batch) old_batch_.reset();
  return values;
}

}  // namespace circlet
