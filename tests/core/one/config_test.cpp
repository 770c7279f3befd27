#include "one/config.h"

#include "harness.h"

namespace circlet {
namespace {

using Flags = std::vector<std::string>;

// Without the rule that one-optimize applies unasked.
Flags flags_of(const LevelAndFlags& options) { return {options.flags.begin() + 1, options.flags.end()}; }

TEST(OneConfig, ReadsAFileAsWindowsSavesIt) {
  const std::vector<OneStep> steps = onecc_steps(
      "\xEF\xBB\xBF; made by hand\r\n[onecc] \r\n  one-optimize = TRUE # yes\r\none-import-onnx: True\r\n"
      "one-quantize=False\r\ninclude=O1\r\n\r\n[one-import-onnx]\r\ninput_path=my#1.onnx\r\n"
      "output_path = \"a b.circle\"\r\nkeep_io_order=True\r\n[one-optimize]\r\ninput_path=C:\\a;b.circle\r\n"
      "fuse_instnorm=False;off\r\nchange_outputs=a:0,b\r\n[one-codegen]\r\n--anything at all");
  ASSERT_EQ(steps.size(), 2);
  EXPECT_EQ(steps[0].tool, "one-import-onnx");
  EXPECT_EQ(steps[0].output, "a b.circle");
  EXPECT_EQ(steps[0].options.level, 0);
  EXPECT_EQ(steps[1].input, "C:\\a;b.circle");
  EXPECT_EQ(steps[1].options.level, 1);
  EXPECT_EQ(flags_of(steps[1].options), (Flags{"--no-fuse_instnorm", "--change_outputs=a:0,b"}));
}

TEST(OneConfig, FillsInVariablesAndJoinsContinuationLines) {
  const std::vector<OneStep> steps = onecc_steps(R"(
[DEFAULT]
name = net
stem = out/%(name)s
[onecc]
one-optimize = True
one-quantize = True
include = O0
  O1
[one-optimize]
kind = opt
input_path = %(stem)s.circle
output_path = %(stem)s.%(kind)s.100%%.circle
change_outputs =
    a:0,  # the scores

    b
fuse_gelu = True
    fuse_rope = True
[one-quantize]
name = other
input_path = %(stem)s 5%.circle
TF-style_maxpool = True
evaluate_result = False)");
  ASSERT_EQ(steps.size(), 2);
  EXPECT_EQ(steps[0].options.level, 1);
  EXPECT_EQ(steps[0].output, "out/net.opt.100%.circle");
  EXPECT_EQ(flags_of(steps[0].options), (Flags{"--change_outputs=a:0,\nb", "--fuse_gelu", "--fuse_rope"}));
  EXPECT_EQ(steps[1].input, "out/other 5%.circle");
  EXPECT_EQ(steps[1].options.level, 0);
  EXPECT_EQ(steps[1].quantize_keys, (KeyValues{{"TF-style_maxpool", {"True"}}}));
}

TEST(OneConfig, SaysWhichImportKeysHaveNoEffect) {
  const OneStep step =
      onecc_step("[Mine]\ninput_arrays=x\noutput_arrays=\nunroll_rnn=False", "one-import-onnx", "Mine");
  ASSERT_EQ(step.notes.size(), 1);
  EXPECT_TRUE(mentions(step.notes[0], "input_arrays has no effect"));
}

TEST(OneConfig, NamesWhatItCannotTake) {
  const auto complaint = [](std::string_view text) { return error_of([&] { config_options(text); }); };
  EXPECT_TRUE(mentions(complaint("[onecc]\none-optimize=True\none-pack=True\n[one-optimize]"), "no one-pack step"));
  EXPECT_TRUE(mentions(complaint("[onecc]\none-quantize=True\n[one-quantize]"), "only the `circlet` command"));
  EXPECT_TRUE(mentions(complaint("[one-optimize]\ninput_path=%(name)s.circle"), "nor [DEFAULT] gives 'name'"));
  EXPECT_TRUE(mentions(complaint("[one-optimize]\na=%(b)s\nb=%(a)s"), "line 2 of the configuration refers to itself"));
  EXPECT_TRUE(mentions(complaint("[one-optimize]\ninput_path=%(name"), "without its )s"));
  EXPECT_TRUE(mentions(complaint("[onecc]\none-optimize=True"), "no [one-optimize] section"));
  EXPECT_TRUE(mentions(complaint("[onecc]\none-optimize=False"), "switches no step on"));
  EXPECT_TRUE(mentions(complaint("[one-optimize]\n\nfuse_gleu=True"), "line 3"));
  EXPECT_TRUE(mentions(complaint("[one-optimize]\nfuse_gelu=maybe"), "True or False"));
  EXPECT_TRUE(mentions(complaint("[one-optimize]\nfuse_gelu=1\nfuse_gelu=0"), "lines 2 and 3"));
  EXPECT_TRUE(mentions(complaint("[one-optimize]\nfuse_bcq=True"), "not supported"));
  EXPECT_TRUE(mentions(complaint(std::string_view("\xFF\xFE[\0", 4)), "UTF-8"));
  EXPECT_TRUE(mentions(complaint("one-quantize -i a -o b"), "only the `circlet` command"));
  EXPECT_TRUE(mentions(complaint("circle2circle a b --fuse_gleu"), "no flag --fuse_gleu"));
  EXPECT_TRUE(mentions(complaint("onecc -C net.cfg"), "that file's text"));
  EXPECT_TRUE(mentions(complaint("fuse_gleu"), "neither a flag"));
}

TEST(OneConfig, ReadsAPastedCommand) {
  const LevelAndFlags options = config_options(
      "$ /opt/one/bin/one-optimize -i 'my net.circle' --output_path=b.circle \\\r\n  -O1 -p --change_outputs \"a, b\" "
      "--fuse_rope");
  EXPECT_EQ(options.level, 1);
  EXPECT_EQ(flags_of(options), (Flags{"--generate_profile_data", "--change_outputs=a, b", "--fuse_rope"}));
  EXPECT_EQ(flags_of(config_options("circle2circle in.circle out.circle --fuse_gelu")), Flags{"--fuse_gelu"});
  EXPECT_EQ(flags_of(config_options("fuse_gelu\n--no-fold_cast")), (Flags{"--fuse_gelu", "--no-fold_cast"}));
}

TEST(OneConfig, TakesCircletsOwnCommandAtItsOwnLevel) {
  const LevelAndFlags options = config_options("circlet convert a.onnx -o a.circle --no-fuse_gelu");
  EXPECT_EQ(options.level, 2);
  EXPECT_EQ(options.flags, Flags{"--no-fuse_gelu"});
}

TEST(OneConfig, GivesWayToTheRequestsOwnLevelAndFlags) {
  OptimizeOptions options{.level = 2, .flags = {"--no-fuse_gelu"}, .config = "circle2circle -O1 --fuse_gelu"};
  apply_config(options);
  EXPECT_EQ(options.level, 2);
  EXPECT_EQ(options.flags, (Flags{"--separate_tconv_activation", "--fuse_gelu", "--no-fuse_gelu"}));
}

}  // namespace
}  // namespace circlet
