#include "run/inputs.h"

#include <random>

#include "ir/size_search.h"
#include "ops/encoding.h"

namespace circlet {
namespace {

constexpr int64_t kUsualSizes[] = {32, 64, 128, 224, 256, 16, 8, 4, 3, 2, 1, 512, 1024, 4096, 16000};

bool bind(const Array& array, const Type& type, SymbolSizes& bindings) {
  if (!array || array.dtype() != type.dtype) return false;
  return !type.shape || std::ranges::equal(*type.shape, array.dims(), [&](const Size& size, int64_t given) {
    if (size.is_constant()) return size == given;
    const Atom* symbol = size.atom();
    return !symbol || symbol->kind != Atom::Kind::Symbol ||
           bindings.try_emplace(symbol->name, given).first->second == given;
  });
}

SymbolSizes bindings_of(const Graph& graph, std::span<const Array> arrays) {
  if (arrays.size() != graph.inputs().size())
    fail("the model has ", graph.inputs().size(), " inputs, but ", arrays.size(), " are given");
  SymbolSizes bindings;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Value input = graph.inputs()[i];
    if (!arrays[i] || bind(arrays[i], input.type(), bindings)) continue;
    fail("input '", input.name(), "' is given as ", arrays[i].dtype(), arrays[i].dims(), ", but the model expects ",
         input.type(),
         fits(arrays[i], input.type()) ? ", and another input has a different size for one of those names" : "");
  }
  return bindings;
}

Substitution lookup_in(const SymbolSizes& bindings) {
  return [&bindings](const Atom& atom) {
    const auto found = bindings.find(atom.name);
    return found == bindings.end() ? std::nullopt : std::optional<Size>(found->second);
  };
}

// The length of the shortest axis that the input's values, or integers made of them, are indices into.
std::optional<int64_t> shortest_table(Value input) {
  constexpr size_t kMostTensors = 64;
  std::optional<int64_t> shortest;
  std::vector<Value> reached{input};
  for (size_t next = 0; next < std::min(reached.size(), kMostTensors); ++next) {
    for (const auto [node, index] : reached[next].uses()) {
      const bool looks_up = node->op == Op::EMBEDDING_LOOKUP ? index == 0 : node->op == Op::GATHER && index == 1;
      if (looks_up && node->input(1 - index).has_rank()) {
        const Size& length = node->input(1 - index).size(node->op == Op::GATHER ? node->option("axis") : 0);
        shortest = std::min(shortest.value_or(INT64_MAX), length.is_constant() ? length.value() : 1);
      } else if (node->op != Op::SHAPE && !node->outputs().empty() && is_integer(node->output().dtype())) {
        reached.push_back(node->output());
      }
    }
  }
  return shortest;
}

Interval integer_range(Value input, int64_t count) {
  constexpr int64_t kMostIndices = 100;
  if (input.type().is_quantized()) return stored_range(input.dtype());
  if (lower_case(input.name()).contains("mask")) return {1, 1};
  if (const auto length = shortest_table(input)) return {0, std::clamp<int64_t>(*length, 1, kMostIndices) - 1};
  if (input.dtype() != DType::BOOL && bit_width(input.dtype()) == 8) return stored_range(input.dtype());
  return {count == 1 ? 1 : 0, 1};  // A single number may be a count or a divisor.
}

// The standard's distributions differ between libraries, but its engines do not.
Array random_array(Value input, const Dims& dims, std::mt19937& engine) {
  Array values(DType::FLOAT32, dims);
  const Interval range = is_float(input.dtype()) ? Interval{} : integer_range(input, values.count());
  std::generate_n(values.data<float>(), values.count(), [&] {
    if (is_float(input.dtype())) return static_cast<float>(engine() >> 8) * 0x1p-23F - 1;
    return static_cast<float>(range.low +
                              static_cast<int64_t>(engine() % static_cast<uint64_t>(range.high - range.low + 1)));
  });
  return values.cast(input.dtype());
}

}  // namespace

std::vector<Array> fill_inputs(const Model& model, std::vector<Array> given, uint64_t seed) {
  const Graph& graph = model.main();
  const SymbolSizes bindings = SizeSearch(model).choose(bindings_of(graph, given), kUsualSizes);
  for (size_t i = 0; i < given.size(); ++i) {
    const Value input = graph.inputs()[i];
    if (given[i]) continue;
    if (!input.has_rank()) fail("the rank of input '", input.name(), "' is not known: give its shape or its values");
    Dims dims;
    for (const Size& size : input.shape()) dims.push_back(substitute(size, lookup_in(bindings)).value());
    // An input's values do not depend on which of the others are given.
    std::mt19937 engine(static_cast<uint32_t>(seed * 1009 + i));
    given[i] = random_array(input, dims, engine);
  }
  return given;
}

std::optional<Condition> broken_condition(const Model& model, std::span<const Array> inputs) {
  const SymbolSizes bindings = bindings_of(model.main(), inputs);
  for (const Condition& condition : model.main().conditions.recorded()) {
    Condition bound = condition.substituted(lookup_in(bindings));
    if (bound.never_holds()) return bound;
  }
  return std::nullopt;
}

void check_inputs(const Graph& graph, std::span<const Array> inputs) {
  bindings_of(graph, inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) fail("input '", graph.inputs()[i].name(), "' is not given");
  }
}

bool fits(const Array& array, const Type& type) {
  SymbolSizes bindings;
  return bind(array, type, bindings);
}

}  // namespace circlet
