// The rewriter, the levels, and the options that act on a whole model.
#include "builder/math.h"
#include "passes/compare.h"
#include "passes/rewriter.h"
#include "run/executor.h"

namespace circlet {
namespace {

constexpr std::string_view kNchwConv = R"(
  input x: float32[batch, 2, 4, 5]
  a = TRANSPOSE(x, [0, 2, 3, 1])
  b = CONV_2D(a, float32[3, 1, 1, 2], float32[3]) padding=VALID stride_w=1 stride_h=1
  c = TRANSPOSE(b, [0, 3, 1, 2])
  d = MUL(c, float32[3, 1, 1])
  y = RELU(d)
  output y)";

TEST(Optimize, ChangesNothingAtLevelZero) {
  const auto model = parse_model(cat(kNchwConv, "\ndead = ABS(x)"));
  EXPECT_EQ(optimize(*model, {.level = 0}), Firings());
  EXPECT_EQ(operator_counts(*model).at("ABS"), 1);
}

TEST(Optimize, LetsTheLastFlagWin) {
  const auto fuses = [](std::vector<std::string> flags) {
    return optimize(*parse_model(kNchwConv), {.flags = std::move(flags)}).contains("fuse_activation_function");
  };
  EXPECT_FALSE(fuses({"--fuse_activation_function", "--no-fuse_activation_function"}));
  EXPECT_TRUE(
      fuses({"--no-fuse_activation_function", "--fuse_activation_function", "--verbose", "--disable_validation"}));
}

TEST(Optimize, RefusesFlagsByName) {
  const auto complaint = [](const char* flag) { return error_of([&] { check_options(only({flag})); }); };
  EXPECT_TRUE(mentions(complaint("--fuse_everything"), "no flag --fuse_everything"));
  EXPECT_TRUE(mentions(complaint("--change_outputs"), "needs a value"));
  EXPECT_TRUE(mentions(complaint("--fuse_gelu=1"), "takes no value"));
  for (const char* flag : {"--fuse_bcq", "--sparsify_tensor=w", "--sparsify_format=d,s", "--sparsify_block_map=0,1",
                           "--sparsify_block_size=2", "--sparsify_traversal_order=0,1"}) {
    EXPECT_TRUE(mentions(complaint(flag), "is not supported"));
  }
}

TEST(Optimize, HandsNamesAndOriginsOn) {
  const auto model = parse_model(kNchwConv);
  optimize_and_compare(*model, {.flags = {"--generate_profile_data"}, .verifies = true});
  const Node& conv = *model->main().schedule().at(1);
  EXPECT_EQ(conv.output().name(), "y/transposed_0231");
  EXPECT_TRUE(std::ranges::includes(conv.origins, Origins{1, 3, 4}));
  EXPECT_TRUE(model->writes_origins);
}

TEST(Optimize, MakesInputsAndOutputsNhwc) {
  const auto source = parse_model(kNchwConv);
  const Array x = inputs_for(*source)[0];
  const auto to_nhwc = [](const Array& array) { return Constant(array).transposed({0, 2, 3, 1}).load(); };
  const auto model = parse_model(kNchwConv);
  optimize(*model, {.nhwc_io = true, .verifies = true});
  EXPECT_EQ(operator_counts(*model), (Firings{{"CONV_2D", 1}}));
  EXPECT_EQ(model->main().inputs()[0].name(), "x");
  EXPECT_EQ(model->main().outputs()[0].name, "y");
  const std::vector<float> got = run(*model, {{to_nhwc(x)}})[0].to_vector<float>();
  const std::vector<float> wanted = to_nhwc(run(*source, {{x}})[0]).to_vector<float>();
  for (size_t i = 0; i < wanted.size(); ++i) EXPECT_NEAR(got.at(i), wanted[i], 1e-5);
}

TEST(Optimize, WarnsThatEdgeLayoutsNeedTheLayoutPass) {
  const auto model = parse_model(kNchwConv);
  EXPECT_EQ(optimize(*model, only({"--nchw_to_nhwc_input_shape", "--nchw_to_nhwc_output_shape"})), Firings());
  EXPECT_EQ(model->problems.size(), 1);
  optimize(*model, only({"--mute_warnings"}));
  EXPECT_TRUE(model->problems.empty());
}

TEST(Optimize, FixesTheBatch) {
  const auto model = parse_model(kNchwConv);
  optimize(*model, only({"--dynamic_batch_to_single_batch"}));
  EXPECT_EQ(to_text(model->main().outputs()[0].value.type()), "float32[1, 3, 4, 5]");
  EXPECT_EQ(optimize(*model, only({"--dynamic_batch_to_single_batch"})), Firings());
}

TEST(Optimize, ChangesTheOutputs) {
  const auto model = parse_model(kNchwConv);
  EXPECT_TRUE(mentions(error_of([&] { optimize(*model, only({"--change_outputs=z"})); }), "no such tensor"));
  optimize(*model, only({"--change_outputs=b"}));
  EXPECT_EQ(model->main().outputs()[0].name, "b");
  EXPECT_EQ(operator_counts(*model), (Firings{{"CONV_2D", 1}, {"TRANSPOSE", 1}}));
}

TEST(Optimize, LeavesNoCircleOperatorInTflite) {
  const auto model = parse_model(R"(
    input x: float32[1, 3, 4, 2]
    a = INSTANCE_NORM(x, float32[2], float32[2]) epsilon=0.001
    y = RMS_NORM(a, float32[2]) epsilon=0.001
    output y)");
  optimize_and_compare(*model, {.level = 0, .target = Format::Tflite, .verifies = true});
  for (const Node* node : model->main().schedule()) EXPECT_FALSE(is_circle_only(node->op));
}

TEST(Optimize, KeepsQuantizedWeightsUnlessAsked) {
  const auto folds = [](Format source, int level) {
    const auto model =
        parse_model("input x: float32[4]\nw = DEQUANTIZE(int8[4, 4] scale=[0.5])\ny = ADD(x, w)\noutput y");
    model->format = source;
    return optimize(*model, {.level = level}).contains("fold_dequantize");
  };
  EXPECT_TRUE(folds(Format::Tflite, 1));
  EXPECT_FALSE(folds(Format::Tflite, 2));
  EXPECT_FALSE(folds(Format::Onnx, 1));
}

TEST(Optimize, CanKeepTheActivationOfATransposedConvolution) {
  const auto model = parse_model(R"(
    input x: float32[1, 2, 2, 1]
    y = TRANSPOSE_CONV([1, 4, 4, 1], float32[1, 2, 2, 1], x) stride_w=2 stride_h=2 fused_activation_function=RELU
    output y)");
  EXPECT_EQ(optimize(*model, {.flags = {"--exp_disable_sep_transposeconv_actfunc"}}), Firings());
}

TEST(Optimize, DoesNotMoveTheReadOfAVariable) {
  const auto model = parse_model("input x: float32[2, 2]\na = RESHAPE(x, [4])\ny = RESHAPE(a, [1, 4])\noutput y");
  model->main().inputs()[0].tensor().is_variable = true;
  EXPECT_EQ(optimize(*model, {}), Firings());
}

TEST(Optimize, RewritesSubgraphs) {
  const auto model = parse_model(R"(
    graph then {
      input a: float32[2]
      b = ADD(a, 1.0)
      c = RELU(b)
      output c
    }
    input x: float32[2]
    y = IF(bool[]{1}, x) @then @then
    output y)");
  EXPECT_EQ(optimize_and_compare(*model, {.level = 1, .verifies = true}), (Firings{{"fuse_activation_function", 1}}));
}

TEST(Rewriter, NamesRulesThatUndoEachOther) {
  using namespace passes;
  const Rule there{
      {"there", "", 1}, Stage::Fuse, {Op::SQUARE}, [](const Node& node) { return node.input(0) * node.input(0); }};
  const Rule back{{"back", "", 1}, Stage::Fuse, {Op::MUL}, [](const Node& node) { return square(node.input(0)); }};
  const auto model = parse_model("input x: float32[2]\ny = SQUARE(x)\noutput y");
  RuleIndex rules({&there, &back});
  Firings firings;
  EXPECT_TRUE(mentions(error_of([&] { Rewriter(model->main(), firings, false).run(rules); }),
                       "back, there keep undoing each other"));
}

TEST(Rewriter, DropsWhatARuleBuiltBeforeItGaveUp) {
  using namespace passes;
  const Rule hesitant{{"hesitant", "", 1}, Stage::Fuse, {Op::ABS}, [](const Node& node) {
                        exp(node.input(0));
                        return no_match;
                      }};
  const auto model = parse_model("input x: float32[2]\ny = ABS(x)\noutput y");
  RuleIndex rules({&hesitant});
  Firings firings;
  Rewriter(model->main(), firings, true).run(rules);
  EXPECT_EQ(operator_counts(*model), (Firings{{"ABS", 1}}));
}

TEST(Rewriter, VerifierFindsAWrongType) {
  const auto model = parse_model("input x: float32[2]\ny = ABS(x)\noutput y");
  model->main().outputs()[0].value.tensor().type.shape = Shape{3};
  EXPECT_THROW(passes::verify_graph(model->main()), std::logic_error);
}

}  // namespace
}  // namespace circlet
