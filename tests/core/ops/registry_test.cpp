#include "builder/builder.h"
#include "ops/checks.h"
#include "ops/encoding.h"
#include "ops/entry.h"

namespace circlet {
namespace {

using enum AxisRole;

const Node& last_node(const Model& model) { return *model.main().outputs()[0].value.producer(); }

// Zeros, of any size, that count how much of them is read.
class CountingSource final : public Source {
 public:
  explicit CountingSource(uint64_t size) : Source("weights", size) {}
  mutable uint64_t bytes_read = 0;

 private:
  void fetch(uint64_t, std::span<std::byte> out) const override {
    std::ranges::fill(out, std::byte{0});
    bytes_read += out.size();
  }
};

TEST(Registry, HasARuleForEveryOperatorThatOneImports) {
  for (const Op op : EnumValuesOp()) {
    if (facts(op).one_imports && op != Op::CUSTOM) EXPECT_NE(ops::find_entry(op), nullptr) << to_text(op);
  }
}

TEST(Registry, GivesAnOperatorWithoutARuleItsDeclaredTypes) {
  EXPECT_EQ(type_of("CUSTOM:Mystery(float32[2]) -> int8[5]"), "int8[5]");
  EXPECT_TRUE(mentions(refusal_of("CUSTOM:Mystery(float32[2]) -> int8[5]"), "cannot run CUSTOM:Mystery"));
}

TEST(Registry, SaysHowAPermutationMovesThroughAnOperator) {
  const auto roles = [](std::string_view text, int results = 1) {
    return axis_roles(last_node(*model_of(text, results)));
  };
  EXPECT_EQ(roles("CONCATENATION([1], [2], [3])"), (std::vector{Data, Data, Data}));
  EXPECT_EQ(roles("PADV2([1], int32[1, 2]{1, 1}, 0)"), (std::vector{Data, PerAxis, Other}));
  EXPECT_EQ(roles("SPLIT(0, [1, 2]) num_splits=2", 2), (std::vector{Axes, Data}));
  EXPECT_TRUE(roles("GATHER([1, 2], int32[1, 1]{0})").empty());
  EXPECT_EQ(axis_effect(Op::SOFTMAX), AxisEffect::LastAxis);
  EXPECT_TRUE(is_elementwise(Op::QUANTIZE));
  EXPECT_FALSE(is_elementwise(Op::CUMSUM));
}

TEST(Registry, CountsMultiplyAdds) {
  const auto work = [](std::string_view text) { return to_text(multiply_adds(last_node(*model_of(text)))); };
  EXPECT_EQ(work("input x: float32[batch, 4, 4, 3]; CONV_2D(x, float32[8, 3, 3, 3], _) stride_w=2 stride_h=2"),
            "864 * batch");
  EXPECT_EQ(work("BATCH_MATMUL(float32[5, 2, 3], float32[3, 7])"), "210");
  EXPECT_EQ(work("RELU(float32[5])"), "0");
}

TEST(Fold, StreamsATensorThatIsLargerThanMemory) {
  constexpr int64_t kSide = 1 << 16;
  const auto source = std::make_shared<CountingSource>(kSide * kSide * sizeof(float));
  Model model;
  Graph& graph = model.main();
  Value x = graph.add_constant({DType::FLOAT32, {kSide, kSide}, SourceRange{source, 0, source->size()}});
  x = make(Op::ADD, {x, filled(graph, {kSide, 1}, 1)});
  x = make(Op::MUL, {scalar(graph, 3), x});
  x = make(Op::TRANSPOSE, {x, integers(graph, {1, 0})});
  x = make(Op::SLICE, {x, integers(graph, {5, 5}), integers(graph, {1, 2})});
  ASSERT_NE(x.constant(), nullptr);
  EXPECT_EQ(source->bytes_read, 0);
  EXPECT_EQ(shown(x.constant()->load()), "float32[1, 2]{3, 3}");
  EXPECT_LT(source->bytes_read, 16 << 20);
}

TEST(Fold, ReadsNoSmallWeightsForAShapeCheck) {
  const auto source = std::make_shared<CountingSource>(4 * sizeof(float));
  Model model;
  Graph& graph = model.main();
  const Value weights = graph.add_constant({DType::FLOAT32, {4}, SourceRange{source, 0, source->size()}});
  const Value x = graph.add_input("x", {DType::FLOAT32, Shape{4}});
  make(Op::MUL, {weights, x});
  make(Op::SQRT, {make(Op::ADD, {weights, weights})});
  make(Op::CONCATENATION, {weights, x});
  make(Op::RESHAPE, {weights, integers(graph, {2, 2})});
  EXPECT_EQ(source->bytes_read, 0);
}

TEST(Fold, DeclinesWhatItCannotCompute) {
  for (const char* text :
       {"SQRT([4])", "ADD(float64[1], float64[1])", "RANDOM_UNIFORM([2])", "input x: float32[1]; ABS(x)"}) {
    const auto model = model_of(text);
    const Node& node = last_node(*model);
    EXPECT_FALSE(fold(node, node.inputs(), std::vector{node.output().type()})) << text;
  }
}

TEST(Densify, ExpandsCompressedBlocks) {
  // A 2 x 4 matrix in blocks of 1 x 2, of which the second of row 0 and the first of row 1 are stored.
  Sparsity sparsity{{0, 1, 2}, {1}, {{false, 2}, {true, 0, {0, 1, 2}, {1, 0}}, {false, 2}}};
  const Array stored = Array::of<float>({1, 2, 3, 4});
  const Type type{DType::FLOAT32, Shape{2, 4}};
  EXPECT_EQ(shown(densified(stored, sparsity, type)), "float32[2, 4]{0, 0, 1, 2, 3, 4, 0, 0}");
  sparsity.levels[1].indices[0] = 2;
  EXPECT_TRUE(mentions(error_of([&] { densified(stored, sparsity, type); }), "outside"));
}

}  // namespace
}  // namespace circlet
