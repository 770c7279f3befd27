// Binding the user's shapes to the main graph's inputs.
//
// Every size that is open, or that the user changes, first gets a symbol. The request then fixes symbols or makes them
// equal. So if `ids` and `mask` are both ["batch size", 128], giving `ids` the shape [4, 64] has two effects:
// `batch_size` is 4 in both inputs, and a new symbol `ids_dim1` is 64 in `ids` alone.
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
    const std::string name = fresh(spelling);
    spellings[spelling] = name;
    return name;
  }

  // A new identifier: `batch`, or if that is taken `batch_2`, `batch_3` and so on.
  std::string fresh(std::string_view wanted) {
    const std::string stem = identifier(wanted);
    std::string name = stem;
    while (spellings.contains(name)) {
      ++repeats_[stem];
      name = cat(stem, "_", repeats_[stem] + 1);
    }
    spellings[name] = name;
    return name;
  }

  // For an axis that the file gives no name.
  std::string fresh_for_axis(const std::string& input, size_t axis) {
    return fresh(cat(identifier(input), "_dim", axis));
  }

  // The one symbol that stands for all that have been made equal to `name`, as in union-find.
  std::string root(std::string name) const {
    for (auto next = aliases_.find(name); next != aliases_.end(); next = aliases_.find(name)) name = next->second;
    return name;
  }

  void fix(const std::string& name, int64_t size, const std::string& where) {
    const Fixed& first = fixed_.try_emplace(root(name), Fixed{.size = size, .where = where}).first->second;
    if (first.size != size)
      fail(name, " is ", first.size, " ", first.where, " but ", size, " ", where, "; sizes of one name must be equal");
  }

  void rename(const std::string& from, const std::string& to) {
    const std::string old = root(from);
    if (old == root(to)) return;
    aliases_[old] = root(to);
    const auto fixed = fixed_.extract(old);
    if (fixed) fix(to, fixed.mapped().size, fixed.mapped().where);
  }

  std::optional<int64_t> size_of(const std::string& name) const {
    const auto found = fixed_.find(root(name));
    return found == fixed_.end() ? std::nullopt : std::optional(found->second.size);
  }

  // The identifier for each name in the file or the request. An identifier also maps to itself.
  std::map<std::string, std::string> spellings;

 private:
  struct Fixed {
    int64_t size;
    std::string where;  // For a message: "in input 'x'".
  };

  std::map<std::string, std::string> aliases_;
  std::map<std::string, Fixed> fixed_;  // By root.
  std::map<std::string, int> repeats_;  // By stem.
};

using Sizes = std::optional<std::vector<DeclaredSize>>;

std::string shape_text(const std::vector<DeclaredSize>& sizes) {
  std::vector<std::string> words;
  words.reserve(sizes.size());
  for (const DeclaredSize& size : sizes) words.push_back(size.size >= 0 ? to_text(size.size) : size.symbol);
  return to_text(words);
}

// The inputs' shapes, with an identifier for each open size.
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
            named ? symbols.named(declared.symbol) : symbols.fresh_for_axis(inputs[i].name, axis);
      }
    }
  }
  return shapes;
}

void apply_shape(const RequestedShape& request, const std::string& input, Sizes& shape, Symbols& symbols) {
  // With a new rank, every axis starts from a size that no request has, and so counts as changed.
  if (!shape || shape->size() != request.sizes.size())
    shape = std::vector<DeclaredSize>(request.sizes.size(), {.size = INT64_MAX});
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    DeclaredSize& size = (*shape)[axis];
    const RequestedSize& wanted = request.sizes[axis];
    if (size.size >= 0 && size.size == wanted.size) continue;
    if (size.size >= 0) size = {.symbol = symbols.fresh_for_axis(input, axis)};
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

void Import::start_resizing(std::span<const DeclaredTensor> declared, std::span<const Value> inputs) {
  tracker_.emplace(model_, original_(), [this](const Atom& atom) {
    const auto symbol = symbols_.find(atom.name);
    return symbol == symbols_.end() ? std::nullopt : std::optional(symbol->second);
  });
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!declared[i].shape) continue;
    if (declared[i].shape->size() != inputs[i].shape().size()) {
      tracker_->allow_new_ranks();
      continue;
    }
    Dims sizes;
    for (const DeclaredSize& size : *declared[i].shape) sizes.push_back(size.size);
    tracker_->add_input(inputs[i], sizes);
  }
}

std::vector<Value> Import::add_inputs(std::span<const DeclaredTensor> inputs) {
  Symbols symbols;
  std::vector<Sizes> shapes = with_symbols(inputs, symbols);
  try {
    apply_request(request_, inputs, shapes, symbols, model_);
  } catch (const Error& error) {
    // Reading goes on with the file's own shapes.
    model_.report(Severity::Error, {}, error.what());
    symbols = {};
    shapes = with_symbols(inputs, symbols);
  }

  // One atom for each symbol, so that a raised lower bound holds wherever it is used.
  for (const auto& [spelling, name] : symbols.spellings) {
    const std::string root = symbols.root(name);
    const std::optional<int64_t> size = symbols.size_of(name);
    if (!symbols_.contains(root)) symbols_[root] = size && !keeps_open_ ? *size : Size::symbol(root);
    symbols_[spelling] = symbols_.at(root);
    model_.dimension_names.insert(spelling);
  }

  std::vector<Value> values;
  bool resizes = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Type type{.dtype = inputs[i].dtype, .quantization = inputs[i].quantization};
    if (shapes[i]) type.shape.emplace();
    const bool same_rank = shapes[i] && inputs[i].shape && inputs[i].shape->size() == shapes[i]->size();
    bool changed = shapes[i] && !same_rank;
    for (size_t axis = 0; shapes[i] && axis < shapes[i]->size(); ++axis) {
      const DeclaredSize& size = (*shapes[i])[axis];
      type.shape->push_back(size.size >= 0 ? size.size : symbols_.at(size.symbol));
      if (size.size >= 0) continue;
      if (const auto given = symbols.size_of(size.symbol)) {
        given_.try_emplace(symbols.root(size.symbol),
                           GivenSize{.input = inputs[i].name, .axis = static_cast<int64_t>(axis), .size = *given});
        changed = true;
      }
      const int64_t declared = same_rank ? (*inputs[i].shape)[axis].size : -1;
      if (declared >= 0) {  // The file fixes this size, so its constants may depend on it.
        changed = true;
        resizes = true;
      }
    }
    values.push_back(model_.main().add_input(inputs[i].name, std::move(type)));
    values.back().tensor().resized = changed;
  }
  if (resizes) start_resizing(inputs, values);
  return values;
}

}  // namespace circlet
