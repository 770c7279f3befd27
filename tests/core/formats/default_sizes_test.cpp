#include "formats/circle/default_sizes.h"

#include "formats/circle_files.h"
#include "model_generated.h"

namespace circlet {
namespace {

constexpr std::string_view kValidConvolution = R"(input x: float32[n, h, w, 3]
y = CONV_2D(x, float32[2, 3, 5, 3], float32[2]) padding=VALID stride_w=1 stride_h=1
output y)";

// The `shape` of each input and then of each output.
std::string stored_shapes(Model& model) {
  const Bytes file = circle::write(model, Format::Tflite).plan.bytes();
  const fb::SubGraph& graph = *fb::GetModel(file.data())->subgraphs()->Get(0);
  std::vector<Dims> shapes;
  for (const auto* ports : {graph.inputs(), graph.outputs()}) {
    for (const int32_t index : *ports) {
      const auto& shape = *graph.tensors()->Get(index)->shape();
      shapes.emplace_back(shape.begin(), shape.end());
    }
  }
  return join(shapes);
}

std::unique_ptr<Model> with_defaults(std::string_view text, const SymbolSizes& sizes) {
  std::unique_ptr<Model> model = parse_model(text);
  for (const auto& [symbol, number] : sizes) model->default_sizes.emplace(Size::symbol(symbol), number);
  return model;
}

TEST(DefaultSizes, AreTheSmallestThatMeetTheConditions) {
  EXPECT_EQ(stored_shapes(*parse_model(kValidConvolution)), "[1, 3, 5, 3], [1, 1, 1, 2]");
  EXPECT_EQ(stored_shapes(*parse_model("input x: float32[n]\ny = RESHAPE(x, [-1, 7, 11])\noutput y")),
            "[77], [1, 7, 11]");
  EXPECT_EQ(stored_shapes(*parse_model("input x: float32[n]\ny = RESHAPE(x, [48000])\noutput y")), "[48000], [48000]");
}

TEST(DefaultSizes, MeetAConditionOnSeveralSymbols) {
  EXPECT_EQ(stored_shapes(*parse_model("input x: float32[1, h, w]\ny = RESHAPE(x, [1369])\noutput y")),
            "[1, 37, 37], [1369]");
  EXPECT_EQ(stored_shapes(*parse_model(R"(
    input past: float32[1, p]
    input next: float32[1, n]
    input mask: float32[1, m]
    both = CONCATENATION(past, next) axis=1
    y = CONCATENATION(both, mask) axis=0
    output y)")),
            "[1, 1], [1, 1], [1, 2], [2, 2]");
}

TEST(DefaultSizes, LeaveNoTensorEmptyUnlessThatTakesLargeInputs) {
  const auto tail_from = [](int first) {
    return parse_model(cat("input x: float32[n]\ny = STRIDED_SLICE(x, [", first, "], [0], [1]) end_mask=1\noutput y"));
  };
  EXPECT_EQ(stored_shapes(*tail_from(3)), "[4], [1]");
  EXPECT_EQ(stored_shapes(*tail_from(5000)), "[1], [0]");
}

TEST(DefaultSizes, AreTheSourcesOwn) {
  const SourcePtr file = file_of(*with_defaults(kValidConvolution, {{"n", 2}, {"h", 8}, {"w", 9}}));
  EXPECT_EQ(stored_shapes(*read_back(file)), "[2, 8, 9, 3], [2, 6, 5, 2]");
  EXPECT_EQ(stored_shapes(*read_back(file, input_shape("?,20,?,3"))), "[2, 20, 9, 3], [2, 18, 5, 2]");
}

TEST(DefaultSizes, AreTheFixedSizesThatTheUserOpens) {
  const SourcePtr file = file_of("input x: float32[4, 6]\ny = NEG(x)\noutput y");
  EXPECT_EQ(stored_shapes(*read_back(file, input_shape("batch,?"))), "[4, 6], [4, 6]");
}

TEST(DefaultSizes, ChangeOnlyWhereTheSourcesOwnCannotWork) {
  EXPECT_EQ(stored_shapes(*with_defaults(kValidConvolution, {{"n", 2}, {"h", 8}, {"w", 1}})),
            "[2, 8, 5, 3], [2, 6, 1, 2]");
}

TEST(DefaultSizes, AreTheSourcesOwnWhereTheyDependOnData) {
  const auto model = parse_model("input x: bool[9]\ny = WHERE(x)\noutput y");
  EXPECT_EQ(stored_shapes(*model), "[9], [1, 1]");
  model->default_sizes.emplace(model->main().outputs()[0].value.size(0), 5);
  EXPECT_EQ(stored_shapes(*read_back(file_of(*model))), "[9], [5, 1]");
}

TEST(DefaultSizes, AreStillWrittenIfTheSearchFails) {
  EXPECT_EQ(stored_shapes(*parse_model("input x: float32[n]\ny = RESHAPE(x, [-1, 1000003])\noutput y")),
            "[1], [0, 1000003]");
}

TEST(SizeSearch, EvaluatesAsSubstitutionDoes) {
  const Size a = Size::symbol("a");
  const Size b = Size::symbol("b");
  for (const Size& size : {floor_div(a - 7, 3), floor_mod(a * b, 4), floor_div(a, b - 9), min(a, b) * max(a - 2, b)}) {
    for (int64_t number = 1; number < 20; ++number) {
      const Substitution lookup = [&](const Atom& atom) { return Size(atom.name == "a" ? number : 5); };
      EXPECT_EQ(value_at(size, {{"a", number}, {"b", 5}}), substitute(size, lookup).value()) << to_text(size);
    }
  }
  EXPECT_FALSE(value_at(floor_div(a, b - 9), {{"a", 1}, {"b", 9}}));
  EXPECT_FALSE(value_at(a * a, {{"a", int64_t{1} << 40}}));
  EXPECT_FALSE(value_at(a + b, {{"a", 1}}));
}

}  // namespace
}  // namespace circlet
