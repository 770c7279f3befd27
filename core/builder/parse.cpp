// Reads the text form that text.h describes, one statement on each line.
#include <cctype>
#include <cstdlib>
#include <random>

#include "builder/builder.h"
#include "builder/text.h"

namespace circlet {
namespace {

// The rest of one line.
class Cursor {
 public:
  explicit Cursor(std::string_view line) : rest_(trimmed(line.substr(0, line.find('#')))) {}

  bool done() const { return rest_.empty(); }
  char peek() const { return done() ? '\0' : rest_[0]; }
  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_ = trimmed(rest_.substr(token.size()));
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) fail("expected '", token, "' at '", rest_, "'");
  }
  std::string word() {
    const auto in_word = [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::string_view("_%./+-").contains(letter);
    };
    const size_t length = std::ranges::find_if_not(rest_, in_word) - rest_.begin();
    if (length == 0) fail("expected a word at '", rest_, "'");
    const std::string text(rest_.substr(0, length));
    accept(text);
    return text;
  }
  // The comma-separated words up to `close`.
  std::vector<std::string> words(std::string_view close) {
    std::vector<std::string> items;
    while (!accept(close)) {
      items.push_back(accept("?") ? "?" : word());
      accept(",");
    }
    return items;
  }

 private:
  std::string_view rest_;
};

std::optional<double> as_number(const std::string& word) {
  char* end = nullptr;
  const double number = std::strtod(word.c_str(), &end);
  return *end == '\0' ? std::optional(number) : std::nullopt;
}

template <class T>
std::vector<T> numbers(const std::vector<std::string>& words) {
  std::vector<T> result;
  for (const std::string& word : words) {
    std::optional<double> number = as_number(word);
    if (word == "true") number = 1;
    if (word == "false") number = 0;
    if (!number) fail("'", word, "' is not a number");
    // A double cannot hold every int64, so integers are read again.
    if (std::is_integral_v<T> && std::abs(*number) > 1)
      result.push_back(static_cast<T>(std::strtoll(word.c_str(), nullptr, 10)));
    else
      result.push_back(static_cast<T>(*number));
  }
  return result;
}

void set_option(Options& options, const std::string& name, Cursor& line) {
  const OptionField& field = options.field(name);
  const std::vector<std::string> words = line.accept("[") ? line.words("]") : std::vector{line.word()};
  for (const auto& [enumerator, number] : field.enumerators) {
    if (words.size() == 1 && words[0] == enumerator) return options.set({name, number});
  }
  std::visit(
      [&]<class T>(const T&) {
        if constexpr (std::is_same_v<T, std::string>)
          options.set({name, words.at(0)});
        else if constexpr (std::is_arithmetic_v<T>)
          options.set({name, numbers<T>(words).at(0)});
        else
          options.set({name, numbers<typename T::value_type>(words)});
      },
      field.fallback);
}

class Parser {
 public:
  explicit Parser(Model& model) : model_(model), graph_(&model.main()) {}

  void statement(Cursor line) {
    if (line.done()) return;
    if (line.accept("graph ")) {
      graph_ = &model_.add_graph();
      graphs_[line.word()] = graph_;
      line.expect("{");
    } else if (line.accept("}")) {
      graph_ = &model_.main();
      values_.clear();
    } else if (line.accept("input ")) {
      const std::string name = line.word();
      line.expect(":");
      values_[name] = graph_->add_input(name, type(line.word(), line));
    } else if (line.accept("output ")) {
      do {
        const Value value = operand(line);
        graph_->add_output(value.name(), value);
      } while (line.accept(","));
    } else {
      assignment(line);
    }
    if (!line.done()) line.expect("the end of the line");
  }

 private:
  Type type(const std::string& dtype, Cursor& line) {
    if (!dtype_named(dtype)) fail("'", dtype, "' is neither a value nor a type");
    Type result{.dtype = *dtype_named(dtype)};
    if (!line.accept("[*]") && line.accept("[")) {
      result.shape.emplace();
      for (const std::string& word : line.words("]")) {
        if (word == "?")
          result.shape->push_back(Size::unknown());
        else if (as_number(word))
          result.shape->emplace_back(numbers<int64_t>({word})[0]);
        else
          result.shape->push_back(symbols_.try_emplace(word, Size::symbol(word)).first->second);
      }
    }
    read_quantization(result, line);
    return result;
  }

  static void read_quantization(Type& type, Cursor& line) {
    if (!line.accept("scale=[")) return;
    std::vector<float> scales = numbers<float>(line.words("]"));
    Dims zero_points = line.accept("zero_point=[") ? numbers<int64_t>(line.words("]")) : Dims(scales.size());
    const int32_t axis = line.accept("axis=") ? numbers<int32_t>({line.word()})[0] : 0;
    type.quantization = quantization_of(std::move(scales), std::move(zero_points), axis);
  }

  // Floats from -1 to 1, and integers from 0 to 100.
  Array random_elements(DType dtype, const Dims& dims) {
    std::vector<double> elements(element_count(dims));
    for (double& element : elements) {
      const auto draw = static_cast<double>(random_() % 2001);
      if (is_float(dtype))
        element = draw / 1000 - 1;
      else if (dtype == DType::BOOL)
        element = draw > 1000 ? 1 : 0;
      else
        element = std::floor(draw / 20);
    }
    return Array::of(elements, dims).cast(dtype);
  }

  Value constant(const std::string& dtype, Cursor& line) {
    Type declared = type(dtype, line);
    const Dims dims = to_dims(declared.shape.value_or(Shape()));
    if (!line.accept("{")) return graph_->add_constant(random_elements(declared.dtype, dims), declared.quantization);
    std::vector<std::string> words = line.words("}");
    if (words.size() == 1) words.resize(element_count(dims), std::string(words[0]));
    read_quantization(declared, line);
    const Array elements =
        is_float(declared.dtype) ? Array::of(numbers<double>(words), dims) : Array::of(numbers<int64_t>(words), dims);
    return graph_->add_constant(elements.cast(declared.dtype), declared.quantization);
  }

  Value operand(Cursor& line) {
    return line.accept("[") ? integers(*graph_, numbers<int64_t>(line.words("]"))) : operand(line.word(), line);
  }

  Value operand(const std::string& word, Cursor& line) {
    if (word == "_") return {};
    if (const auto named = values_.find(word); named != values_.end()) return named->second;
    const std::optional<double> number = as_number(word);
    if (!number) return constant(word, line);
    const bool is_real = word.find_first_of(".en") != std::string::npos;  // 0.5, 1e3, inf or nan.
    return scalar(*graph_, *number, is_real ? DType::FLOAT32 : DType::INT32);
  }

  std::vector<Value> call(Op op, Cursor& line) {
    Operation operation(op);
    if (line.accept(":")) operation.custom_code = line.word();
    line.expect("(");
    std::vector<Value> inputs;
    while (!line.accept(")")) {
      inputs.push_back(operand(line));
      line.accept(",");
    }
    if (op == Op::CAST) operation.options.set({"in_data_type", inputs.at(0).dtype()});
    std::vector<Type> declared;
    while (!line.done()) {
      if (line.accept("@")) {
        operation.subgraphs.push_back(graphs_.at(line.word()));
      } else if (line.accept("->") || line.accept(",")) {
        declared.push_back(type(line.word(), line));
      } else {
        const std::string field = line.word();
        line.expect("=");
        set_option(operation.options, field, line);
      }
    }
    return add_node(*graph_, std::move(operation), std::move(inputs), std::move(declared));
  }

  void assignment(Cursor& line) {
    const std::vector<std::string> names = line.words("=");
    const auto index = static_cast<uint32_t>(model_.source_nodes.size());
    const std::string head = line.peek() == '[' ? "" : line.word();
    const std::optional<Op> op = op_named(head);
    std::vector<Value> results;
    if (op) {
      model_.source_nodes.push_back({.name = names.at(0), .op = head, .outputs = names});
      graph_->build_at(NodeOrigin::of(index), index);
      results = call(*op, line);
    } else {
      results.push_back(head.empty() ? operand(line) : operand(head, line));
    }
    if (results.size() != names.size()) fail(head, " gives ", results.size(), " results");
    for (size_t i = 0; i < names.size(); ++i) {
      values_[names[i]] = results[i];
      if (results[i].name().empty()) results[i].tensor().origin.name = names[i];
    }
  }

  Model& model_;
  Graph* graph_;
  std::map<std::string, Graph*> graphs_;
  std::map<std::string, Value> values_;
  std::map<std::string, Size> symbols_;
  std::minstd_rand random_;
};

}  // namespace

std::unique_ptr<Model> parse_model(std::string_view text) {
  auto model = std::make_unique<Model>();
  Parser parser(*model);
  for (const std::string_view line : split_text(text, '\n')) {
    try {
      parser.statement(Cursor(line));
    } catch (const Mismatch&) {
      throw;
    } catch (const Unsupported&) {
      throw;
    } catch (const Error& error) {
      fail(error.what(), ", in: ", trimmed(line));
    }
  }
  return model;
}

}  // namespace circlet
