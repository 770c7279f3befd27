// The rewriter, the levels, and the options that act on a whole model.
#include "builder/math.h"
#include "passes/compare.h"
#include "passes/rewriter.h"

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
  EXPECT_EQ(optimize(*model, Rewrites{.level = 0}), Firings());
  EXPECT_EQ(operator_counts(*model).at("ABS"), 1);
}

TEST(Optimize, LetsTheLastFlagWin) {
  const auto fuses = [](std::vector<std::string> flags) {
    return optimize(*parse_model(kNchwConv), Rewrites{.flags = std::move(flags)}).contains("fuse_activation_function");
  };
  EXPECT_FALSE(fuses({"--fuse_activation_function", "--no-fuse_activation_function"}));
  EXPECT_TRUE(
      fuses({"--no-fuse_activation_function", "--fuse_activation_function", "--verbose", "--disable_validation"}));
}

TEST(Optimize, RefusesFlagsByName) {
  const auto complaint = [](const char* flag) { return error_of([&] { settings_of({.flags = {flag}}); }); };
  EXPECT_TRUE(mentions(complaint("--fuse_everything"), "no flag --fuse_everything"));
  EXPECT_TRUE(mentions(complaint("--change_outputs"), "needs a value"));
  EXPECT_TRUE(mentions(complaint("--fuse_gelu=1"), "takes no value"));
  for (const char* flag : {"--fuse_bcq", "--sparsify_tensor=w", "--sparsify_format=d,s", "--sparsify_block_map=0,1",
                           "--sparsify_block_size=2", "--sparsify_traversal_order=0,1"}) {
    EXPECT_TRUE(mentions(complaint(flag), "is not supported"));
  }
}

TEST(Optimize, HandsOriginsOn) {
  const auto model = parse_model(kNchwConv);
  optimize_and_compare(*model, {.verifies = true});
  const Node& conv = *model->main().schedule().at(1);
  EXPECT_EQ(conv.output().origin().name, "y");
  EXPECT_EQ(conv.output().origin().axis_order, (Permutation{0, 2, 3, 1}));
  EXPECT_EQ(display_name(conv.output()), "y/transposed_0231");
  EXPECT_EQ(conv.origin.main, 1);
  EXPECT_EQ(conv.origin.all, (std::vector<uint32_t>{1, 3, 4}));
}

constexpr std::string_view kBatchNorm = R"(
  input x: float32[1, 4, 5, 2]
  a = CONV_2D(x, float32[3, 1, 1, 2], float32[3]) padding=VALID stride_w=1 stride_h=1
  b = MUL(a, float32[3])
  y = ADD(b, float32[3])
  output y)";

TEST(SwitchedOff, ABatchNormIsNotFusedPieceByPiece) {
  const auto model = parse_model(kBatchNorm);
  optimize(*model, Rewrites{.flags = {"--no-fuse_batchnorm_with_conv"}});
  EXPECT_EQ(operator_counts(*model), (Counts{{"ADD", 1}, {"CONV_2D", 1}, {"MUL", 1}}));
  EXPECT_TRUE(model->problems.empty());
}

TEST(SwitchedOff, AnotherRuleThatDoesTheWorkIsNamed) {
  const auto model = parse_model(kBatchNorm);
  optimize(*model, Rewrites{.flags = {"--no-fuse_batchnorm_with_conv", "--fuse_mul_with_conv"}});
  EXPECT_TRUE(mentions(model->problems.at(0).message, "--no-fuse_mul_with_conv stops that too"));
}

TEST(SwitchedOff, TheGeneralFolderSparesTheOperator) {
  const auto model =
      parse_model("input x: float32[2]\nc = CAST(int32[2]) out_data_type=FLOAT32\ny = ADD(x, c)\noutput y");
  optimize(*model, Rewrites{.flags = {"--no-fold_cast"}});
  EXPECT_TRUE(operator_counts(*model).contains("CAST"));
}

TEST(SwitchedOff, AStepThatNeedsTheRuleIsOffTooAndSaysSo) {
  const auto model = parse_model(kNchwConv);
  const Firings firings = optimize(*model, Rewrites{.flags = {"--no-remove_redundant_transpose"}});
  EXPECT_FALSE(firings.contains("convert_nchw_to_nhwc"));
  EXPECT_TRUE(mentions(model->problems.at(0).message, "convert_nchw_to_nhwc needs remove_redundant_transpose"));
}

TEST(Optimize, LeavesNoCircleOperatorInTflite) {
  const auto model = parse_model(R"(
    input x: float32[1, 3, 4, 2]
    a = INSTANCE_NORM(x, float32[2], float32[2]) epsilon=0.001
    y = RMS_NORM(a, float32[2]) epsilon=0.001
    output y)");
  optimize_and_compare(*model, {.level = 0, .format = Format::Tflite, .verifies = true});
  for (const Node* node : model->main().schedule()) EXPECT_FALSE(is_circle_only(node->op));
}

TEST(Optimize, KeepsQuantizedWeightsUnlessAsked) {
  const auto folds = [](Format source, int level) {
    const auto model =
        parse_model("input x: float32[4]\nw = DEQUANTIZE(int8[4, 4] scale=[0.5])\ny = ADD(x, w)\noutput y");
    model->format = source;
    return optimize(*model, Rewrites{.level = level}).contains("fold_dequantize");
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
  EXPECT_EQ(optimize(*model, Rewrites{.flags = {"--exp_disable_sep_transposeconv_actfunc"}}), Firings());
}

TEST(Optimize, DoesNotMoveTheReadOfAVariable) {
  const auto model = parse_model("input x: float32[2, 2]\na = RESHAPE(x, [4])\ny = RESHAPE(a, [1, 4])\noutput y");
  model->main().inputs()[0].tensor().is_variable = true;
  EXPECT_EQ(optimize(*model, Rewrites{}), Firings());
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
  const Rule there{.name = "there", .roots = {Op::SQUARE}, .matcher = [](const Node& node) {
                     return node.input(0) * node.input(0);
                   }};
  const Rule back{
      .name = "back", .roots = {Op::MUL}, .matcher = [](const Node& node) { return square(node.input(0)); }};
  const auto model = parse_model("input x: float32[2]\ny = SQUARE(x)\noutput y");
  RuleIndex rules({there, back});
  Firings firings;
  EXPECT_TRUE(mentions(error_of([&] { Rewriter(model->main(), firings, {}).run(rules); }),
                       "back, there keep undoing each other"));
}

TEST(Rewriter, DropsWhatARuleBuiltBeforeItGaveUp) {
  using namespace passes;
  const Rule hesitant{.name = "hesitant", .roots = {Op::ABS}, .matcher = [](const Node& node) {
                        exp(node.input(0));
                        return no_match;
                      }};
  const auto model = parse_model("input x: float32[2]\ny = ABS(x)\noutput y");
  RuleIndex rules({hesitant});
  Firings firings;
  Rewriter(model->main(), firings, {.verifies = true}).run(rules);
  EXPECT_EQ(operator_counts(*model), (Firings{{"ABS", 1}}));
}

TEST(Rewriter, DoesNotTakeAFailedReadForNoMatch) {
  class FailingDisk final : public Source {
   public:
    FailingDisk() : Source("disk", 8) {}

   private:
    void fetch(uint64_t, std::span<std::byte>) const override { throw ReadFailure("input/output error"); }
  };
  const auto model = parse_model("input x: float32[2]");
  Graph& graph = model->main();
  const Value addend = graph.add_constant({DType::FLOAT32, {2}, SourceRange{std::make_shared<FailingDisk>(), 0, 8}});
  graph.add_output("y", graph.inputs()[0] + addend);
  EXPECT_THROW(optimize(*model, Rewrites{.level = 0, .flags = {"--remove_unnecessary_add"}}), ReadFailure);
}

TEST(Rewriter, VerifierFindsAWrongType) {
  const auto model = parse_model("input x: float32[2]\ny = ABS(x)\noutput y");
  add_uninferred(model->main(), Op::NEG, model->main().inputs(), {{DType::FLOAT32, Shape{3}}});
  EXPECT_THROW(passes::verify_graph(model->main()), std::logic_error);
}

TEST(Optimize, FreesWhatItReplaces) {
  std::string text = "input t0: float32[1, 4, 4, 2]\n";
  constexpr int kLayers = 200;
  for (int i = 0; i < kLayers; ++i) {
    text += cat("c", i, " = CONV_2D(t", i, ", float32[2, 1, 1, 2], float32[2]) stride_h=1 stride_w=1\n");
    text += cat("m", i, " = MUL(c", i, ", float32[2])\n");
    text += cat("a", i, " = ADD(m", i, ", float32[2])\n");
    text += cat("t", i + 1, " = RELU(a", i, ")\n");
  }
  const auto model = parse_model(cat(text, "output t", kLayers));
  optimize_and_compare(*model, Rewrites());
  ASSERT_EQ(model->main().schedule().size(), kLayers);
  // Each layer has a filter, a bias and a result.
  EXPECT_LT(std::ranges::distance(model->main().all_tensors()), 4 * kLayers);
}

}  // namespace
}  // namespace circlet
