#include "run/executor.h"

#include "builder/builder.h"
#include "ops/checks.h"
#include "run/inputs.h"

namespace circlet {
namespace {

constexpr std::string_view kDoubling = R"(
graph short {
  input v: float32[?]
  length = SHAPE(v) out_type=INT32
  more = LESS(length, 5)
  output more
}
graph twice {
  input v: float32[?]
  both = CONCATENATION(v, v)
  output both
}
input x: float32[length]
y = WHILE(x) @short @twice
output y
)";

std::string run_on(Model& model, const std::vector<Array>& inputs) { return shown(run(model, inputs).at(0)); }

TEST(Executor, RunsAnOpenModelAtAnySize) {
  const auto model =
      model_of("input x: float32[length]; s = SHAPE(x) out_type=INT32; n = CAST(s) out_data_type=FLOAT32; MUL(x, n)");
  EXPECT_EQ(run_on(*model, {Array::of<float>({5})}), "float32[1]{5}");
  EXPECT_EQ(run_on(*model, {Array::of<float>({1, 2, 3})}), "float32[3]{3, 6, 9}");
}

TEST(Executor, TakesOneBranch) {
  const auto model = model_of(
      "graph yes {; input v: int32[2]; a = NEG(v); output a; }; graph no {; input v: int32[2]; b = TILE(v, [2]); "
      "output b; };"
      "input c: bool[]; IF(c, [1, 2]) @yes @no");
  EXPECT_EQ(to_text(model->main().outputs()[0].value.type()), "int32[?]");
  EXPECT_EQ(run_on(*model, {Array::of<bool>({true}, {})}), "int32[2]{-1, -2}");
  EXPECT_EQ(run_on(*model, {Array::of<bool>({false}, {})}), "int32[4]{1, 2, 1, 2}");
}

TEST(Executor, LoopsWhileSizesChange) {
  EXPECT_EQ(run_on(*parse_model(kDoubling), {Array::of<float>({1, 2})}), "float32[8]{1, 2, 1, 2, 1, 2, 1, 2}");
}

TEST(Executor, EndsALoopThatDoesNot) {
  const auto model = parse_model(kDoubling);
  const std::vector inputs{Array::of<float>({})};
  EXPECT_TRUE(mentions(error_of([&] { Executor(*model, {.loop_iterations = 10}).run(inputs); }),
                       "'y' (WHILE): it has not ended after 10 rounds"));
}

TEST(Executor, KeepsAVariableWithinARunAndResetsItForTheNext) {
  const auto model = model_of(
      "x = float32[1, 1]{2}; f = float32[1, 1]{1}; t = float32[1, 2]{10, 1}; state = float32[1, 2]{0};"
      "first = SVDF(x, f, t, _, state) rank=1; SVDF(first, f, t, _, state) rank=1");
  model->main().outputs()[0].value.producer()->input(4).tensor().is_variable = true;
  Executor executor(*model);
  for (int round = 0; round < 2; ++round) EXPECT_EQ(shown(executor.run({})[0]), "float32[1, 1]{22}");
}

TEST(Executor, ReadsWhatWasAssignedToAResourceOfTheSameName) {
  Model model;
  Graph& graph = model.main();
  const Type vector{DType::FLOAT32, Shape{2}};
  const auto handle = [&](const std::string& name) {
    return add_node(graph, {Op::VAR_HANDLE, {{"shared_name", name}}}, {}, {{DType::RESOURCE, Shape{}}})[0];
  };
  add_node(graph, Op::ASSIGN_VARIABLE, {handle("state"), graph.add_input("x", vector)});
  add_node(graph, Op::ASSIGN_VARIABLE, {handle("other"), filled(graph, {2}, 9)});
  graph.add_output("y", add_node(graph, Op::READ_VARIABLE, {handle("state")}, {vector})[0]);
  EXPECT_EQ(run_on(model, {Array::of<float>({1, 2})}), "float32[2]{1, 2}");
}

TEST(Executor, KeepsWeightsOnlyWithinItsBudget) {
  const auto model =
      model_of("a = ADD(float32[100]{1}, float32[100]{2}); b = ADD(a, float32[100]{3}); REDUCE_MAX(b, [0])");
  Executor executor(*model, {.cached_weight_bytes = 500});
  EXPECT_EQ(shown(executor.run({})[0]), "float32[]{6}");
  EXPECT_EQ(executor.cached_bytes(), 404);
}

TEST(Executor, NamesTheNodeThatFails) {
  const auto model = model_of("input i: int32[1]; picked = GATHER(float32[3], i); ABS(picked)");
  EXPECT_EQ(error_of([&] { run_on(*model, {Array::of<int32_t>({7})}); }),
            "cannot run 'picked' (GATHER): the index 7 is outside an axis of size 3");
}

TEST(Executor, RefusesInputsOfAnotherTypeOrShape) {
  const auto model = model_of("input a: float32[n, 2]; input b: float32[n]; CAST(b)");
  const Array a = Array::of<float>({1, 2}, {1, 2});
  EXPECT_EQ(error_of([&] { run_on(*model, {a, Array::of<int32_t>({1})}); }),
            "input 'b' is given as int32[1], but the model expects float32[n]");
  EXPECT_TRUE(
      mentions(error_of([&] { run_on(*model, {a, Array::of<float>({1, 2})}); }), "another input has a different size"));
  EXPECT_TRUE(mentions(error_of([&] { run_on(*model, {a}); }), "has 2 inputs, but 1 are given"));
}

TEST(RandomInputs, AreSeededAndValid) {
  const auto model = model_of(
      "input x: float32[batch, 50]; input ids: int64[batch, 50]; input attention_mask: int64[3];"
      "narrow = CAST(ids) out_data_type=INT32; GATHER(float32[7, 2], narrow)");
  const std::vector<Array> inputs = fill_inputs(*model, std::vector<Array>(3), 0);
  EXPECT_EQ(inputs[0].dims(), (Dims{1, 50}));
  EXPECT_EQ(std::ranges::min(inputs[1].to_vector<int64_t>()), 0);
  EXPECT_EQ(std::ranges::max(inputs[1].to_vector<int64_t>()), 6);
  EXPECT_EQ(shown(inputs[2]), "int64[3]{1, 1, 1}");
  EXPECT_EQ(shown(fill_inputs(*model, std::vector<Array>(3), 0)[0]), shown(inputs[0]));
  EXPECT_NE(shown(fill_inputs(*model, std::vector<Array>(3), 1)[0]), shown(inputs[0]));
}

TEST(RandomInputs, TakeOpenSizesFromGivenArraysAndFromConditions) {
  const auto model = model_of("input a: float32[n]; input b: float32[n, length]; SPLIT(1, b) num_splits=7", 7);
  EXPECT_EQ(fill_inputs(*model, {Array::of<float>({1, 2, 3}), {}}, 0)[1].dims(), (Dims{3, 224}));
  const auto mixed =
      model_of("input x: float32[2, one, many]; a = SQUEEZE(x) squeeze_dims=[1]; SLICE(a, [0, 0], [1, 100])");
  EXPECT_EQ(fill_inputs(*mixed, {Array()}, 0)[0].dims(), (Dims{2, 1, 128}));
}

}  // namespace
}  // namespace circlet
