#include "builder/math.h"
#include "builder/movement.h"
#include "builder/sizes.h"
#include "harness.h"
#include "run/executor.h"

namespace circlet {
namespace {

TEST(TextForm, PrintsWhatItParsed) {
  const std::string text = R"(input x: float32[1, h, 8, 3]
%0 = CONV_2D(x, float32[4, 3, 3, 3], float32[4]{0, 0.5, 1, 0}) padding=SAME stride_w=1 stride_h=2
%1, b = SPLIT(3, %0) num_splits=2
a = MUL(%1, 2.0) fused_activation_function=RELU
output a, b
)";
  EXPECT_EQ(to_text(*parse_model(text)), text);
  EXPECT_TRUE(mentions(to_text(*parse_model(text), {.types = true}), "RELU -> float32[1, (h + 1) // 2, 8, 2]"));
}

TEST(Builder, ComputesAnySizeAtRunTime) {
  const auto model = parse_model("input x: float32[h, w]");
  const Size h = model->main().inputs()[0].size(0);
  const Size w = model->main().inputs()[0].size(1);
  model->main().add_output("sizes", sizes_value(model->main(), {7, ceil_div(h, 2) * w * 3 - w + 1, floor_mod(w, 4),
                                                                min(h, w), max(h - 9, 0)}));
  const std::vector<Array> inputs{Array::of(std::vector<float>(55), {5, 11})};
  EXPECT_EQ(run(*model, inputs)[0].to_vector<int32_t>(), (std::vector<int32_t>{7, 89, 3, 5, 0}));
}

TEST(Builder, LeavesOneOpenSizeOfAReshapeToTheRuntime) {
  const auto model = parse_model("input x: float32[n, 2, 3]");
  const Value x = model->main().inputs()[0];
  model->main().add_output("y", reshape(x, {x.size(0), 6}));
  EXPECT_EQ(to_text(*model), "input x: float32[n, 2, 3]\ny = RESHAPE(x, [-1, 6])\noutput y\n");
}

TEST(Builder, FoldsUnlessTheResultWouldBeLarge) {
  Model model;
  Graph& graph = model.main();
  EXPECT_EQ((scalar(graph, 2) * 4).scalar(), 8);
  EXPECT_EQ(broadcast_to(scalar(graph, 1), {1000, 1000}).constant(), nullptr);
}

TEST(Builder, AddsANodeWhenAskedForOne) {
  Model model;
  EXPECT_NE(add_node(model.main(), Op::NEG, {scalar(model.main(), 2)})[0].producer(), nullptr);
}

TEST(Builder, RefinesATypeButNeverContradictsIt) {
  static_assert(!std::is_assignable_v<decltype(Value().tensor().type()), Type>);
  static_assert(!std::is_move_assignable_v<Tensor>);
  const auto model = parse_model("input x: float32[?, 3]");
  const Value y = abs(model->main().inputs()[0]);
  EXPECT_EQ(to_text(known_to_be(y, {2, 3}).type()), "float32[2, 3]");
  EXPECT_TRUE(mentions(error_of([&] { known_to_be(y, {2, 4}); }), "must be [2, 4]"));
}

TEST(Graph, KeepsItsUsesThroughRedirectAndErase) {
  const auto model = parse_model("input x: float32[2]\na = NEG(x)\nb = ADD(a, a)\noutput b, a");
  Graph& graph = model->main();
  graph.redirect(graph.outputs()[1].value, graph.inputs()[0]);
  graph.erase_dead_nodes();
  EXPECT_EQ(to_text(*model), "input x: float32[2]\nb = ADD(x, x)\noutput b, x\n");
  EXPECT_EQ(graph.inputs()[0].uses().size(), 2);
}

}  // namespace
}  // namespace circlet
