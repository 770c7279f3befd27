// The registry of operators. An entry holds all that Circlet knows of one:
//
//   {.op = Op::TILE, .shape = tile_shape, .evaluator = views(tiled), .layout = {.roles = {Data, PerAxis}}},
//
// A shape rule is handed a ShapeCall, and infer_types.cpp calls it. A kernel is handed a KernelCall, and run_kernel.cpp
// calls it, after running the shape rule again on the actual operands. So a kernel knows the sizes of its results, and
// may rely on everything that the rule demands.
#pragma once

#include <bit>

#include "ops/kernel_call.h"
#include "ops/shape_call.h"

namespace circlet::ops {

using enum AxisRole;
using enum IntegerKernel;

// A set of input positions. The last bit stands for all later ones too.
struct Positions {
  uint64_t bits = 1;

  bool contains(size_t index) const { return ((bits >> std::min<size_t>(index, 63)) & 1) != 0; }
  size_t first() const { return std::countr_zero(bits); }
};
constexpr Positions kAllInputs{~uint64_t{0}};
constexpr Positions at(std::same_as<int> auto... indices) { return {((uint64_t{1} << indices) | ...)}; }

// What a kernel computes on. Operands are converted to it, and results from it.
enum class Domain : uint8_t {
  Bytes,    // It only moves elements, of any type.
  Reals,    // float32, which also serves half-precision and quantized tensors.
  Numbers,  // As Reals, and integers and booleans too.
  Stored,   // The operands as they are.
};

using Kernel = Arrays (*)(const KernelCall&);
using Stream = Constants (*)(const KernelCall&);

// When a kernel sees to the fused activation itself.
enum class Activates : uint8_t { Never, IfItClamps, Always };

struct Evaluator {
  Domain domain = Domain::Stored;
  Kernel compute = nullptr;
  // The results as recipes that read their operands piece by piece; none where these operands do not allow it.
  Stream stream = nullptr;
  // Follows LiteRT's arithmetic on quantized operands; no results where `compute` serves.
  Kernel quantized = nullptr;
  // For the common types of the operators that a run spends its time in. It comes before `quantized` and `compute`.
  Prepare prepare = nullptr;
  std::optional<Positions> takes;  // The operands that may differ from run to run; by default the data inputs.
  // Whether `compute` takes these operands, where the domain alone does not tell.
  bool (*accepts)(const KernelCall&) = nullptr;
  Activates activates = Activates::Never;
  Positions state{0};  // The inputs whose new values it returns after its results.
};

// The usual evaluators. views() and moves() only move elements: the first lazily, the second on whole arrays.
inline Evaluator views(Stream stream) { return {.domain = Domain::Bytes, .stream = stream}; }
inline Evaluator moves(Kernel kernel) { return {.domain = Domain::Bytes, .compute = kernel}; }
inline Evaluator reals(Kernel kernel, Kernel quantized = nullptr) {
  return {.domain = Domain::Reals, .compute = kernel, .quantized = quantized};
}
inline Evaluator numbers(Kernel kernel, Kernel quantized = nullptr) {
  return {.domain = Domain::Numbers, .compute = kernel, .quantized = quantized};
}
inline Evaluator stored(Kernel kernel) { return {.compute = kernel}; }

inline Evaluator with_prepare(Evaluator evaluator, Prepare prepare) {
  evaluator.prepare = prepare;
  return evaluator;
}

// Runs a Prepared kernel on the operands that it was made for.
Array run_once(const Prepared& kernel, const KernelCall& op, Positions operands);

constexpr QuantizationTraits kMaySelect{.optional_kernel = Selects};
constexpr QuantizationTraits kMayRescale{.optional_kernel = Rescales};
constexpr QuantizationTraits kMayKeepScale{.optional_kernel = KeepsScale};

// A builtin operator, or a custom one by its name.
struct OpKey {
  OpKey(Op code) : builtin(code) {}                               // NOLINT(google-explicit-constructor)
  OpKey(const char* name) : builtin(Op::CUSTOM), custom(name) {}  // NOLINT(google-explicit-constructor)

  Op builtin;
  std::string_view custom;
};

// The elements of the only result, which is small and has a fixed shape.
using ElementRule = std::optional<Shape> (*)(const KernelCall&);

struct Entry {
  OpKey op;
  void (*shape)(ShapeCall&) = nullptr;
  Evaluator evaluator;
  ElementRule elements = nullptr;  // Operators that only move elements need none.
  Positions data_inputs;           // See is_data_input(). The first gives the results their type.
  LayoutTraits layout;
  QuantizationTraits quantization;
  std::optional<LayerInputs> layer;
  bool applies_activation = false;
  Size (*multiply_adds)(const Node&) = nullptr;
  // For a custom operator that means the same as a builtin one, whose entry then serves.
  Operation (*as_builtin)(const Operation&) = nullptr;
  // For a custom operator that has no kernel, but a definition by builtin ones; see custom/spell_out.h.
  std::vector<Value> (*spelled_out)(const Call&) = nullptr;
};

// Registers its entries when the program starts.
struct Family {
  Family(std::initializer_list<Entry> entries);
};

// Null for an operator without a rule.
const Entry* find_entry(Op op, std::string_view custom_code = {});

// An operation with its entry. A custom operator that means the same as a builtin one is replaced by that.
class Resolved {
 public:
  explicit Resolved(const Operation& given);

  const Operation& operation() const { return builtin_ ? *builtin_ : given_; }
  const Entry* entry() const { return entry_; }

 private:
  const Operation& given_;
  std::optional<Operation> builtin_;
  const Entry* entry_;
};

// infer(), without the elements.
std::vector<Inferred> infer_types(const Entry& entry, const Call& call, std::span<const Type> declared,
                                  Conditions& conditions);

// Runs an operator that only moves elements, whose other operands are known.
Arrays move_elements(const Entry& entry, const KernelCall& op);

}  // namespace circlet::ops
