#include "builder/builder.h"
#include "formats/circle_files.h"
#include "model_generated.h"

namespace circlet {
namespace {

constexpr std::string_view kNetwork = R"(input x: float32[1, 6, 8, 3]
%0 = CONV_2D(x, float32[4, 3, 2, 3], float32[4]{1, 2, 3, 4}) padding=VALID stride_w=2 stride_h=1 dilation_h_factor=2
%1 = SQUEEZE(%0) squeeze_dims=[0]
y = LEAKY_RELU(%1) alpha=0.25
output y
)";

const Constant& filter_of(Model& model) { return *model.main().schedule()[0]->input(1).constant(); }

bool passes_the_verifier(const Bytes& file) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()), file.size());
  return fb::VerifyModelBuffer(verifier);
}

TEST(CircleFile, KeepsOperatorsOptionsAndWeights) {
  for (const Format format : {Format::Circle, Format::Tflite}) {
    const auto original = parse_model(kNetwork);
    const auto copy = read_back(file_of(*original, format));
    EXPECT_EQ(copy->format, format);
    EXPECT_EQ(to_text(*copy), kNetwork);
    EXPECT_TRUE(filter_of(*copy).same_content(filter_of(*original)));
    EXPECT_EQ(filter_of(*copy).range()->offset % 16, 0);
  }
}

TEST(CircleFile, SwitchesLayoutExactlyWhenTheFileWouldNotFit) {
  const auto model = parse_model(kNetwork);
  const uint64_t size = circle::write(*model, Format::Circle).plan.size();
  for (const uint64_t limit : {size, size - 1}) {
    const circle::Written written = circle::write(*model, Format::Circle, {.largest_inline_file = limit});
    const Bytes bytes = written.plan.bytes();
    EXPECT_EQ(written.external, limit < size);
    EXPECT_TRUE(passes_the_verifier(bytes));
    const auto* buffers = fb::GetModel(bytes.data())->buffers();
    EXPECT_EQ(std::ranges::any_of(*buffers, [](const fb::Buffer* buffer) { return buffer->offset() > 1; }),
              written.external);
    EXPECT_TRUE(filter_of(*read_back(memory_source("again", bytes))).same_content(filter_of(*model)));
  }
}

// `count` tensors of `rows` x 1000 floats, each filled with its index.
std::unique_ptr<Model> heavy_model(int count, int64_t rows) {
  auto model = std::make_unique<Model>();
  for (int i = 0; i < count; ++i) {
    const Constant weights = Constant(Array::of<float>({static_cast<float>(i)})).broadcast({rows, 1000});
    model->main().add_output(cat("w", i), model->main().add_constant(weights));
  }
  return model;
}

TEST(CircleFile, AddressesWeightsOnBothSidesOfTwoAndFourGigabytes) {
  for (const auto& [count, rows, external] : {std::tuple(2, 268'435, false), {2, 268'436, true}, {5, 400'000, true}}) {
    circle::Written written = circle::write(*heavy_model(count, rows), Format::Circle);
    EXPECT_EQ(written.external, external) << written.plan.size();
    const auto copy = read_back(planned_source("planned", std::move(written.plan)));
    const Constant& last = *copy->main().outputs().back().value.constant();
    EXPECT_EQ(last.sliced({rows - 1, 999}, {1, 1}, {1, 1}).to_vector<float>()[0], count - 1);
  }
}

TEST(CircleFile, KeepsOpenSizesOpen) {
  const auto copy = read_back(file_of("input x: float32[n, 3]\ny = CONCATENATION(x, x) axis=0\noutput y"));
  EXPECT_EQ(output_shape(*copy), "[2 * x_dim0, 3]");
}

TEST(CircleFile, KeepsQuantizationCustomOperatorsMetadataAndSignatures) {
  const auto model =
      parse_model("input x: int8[2] scale=[0.5] zero_point=[3]\ny = CUSTOM:Mystery(x) -> float32[7]\noutput y");
  model->main().schedule()[0]->custom_options = bytes_of("options");
  model->metadata.push_back({"author", Array::of<uint8_t>({1, 2, 3})});
  model->signatures.push_back({"serve", &model->main(), {{"in", 0}}, {{"out", 0}}});
  const auto copy = read_back(file_of(*model));
  EXPECT_EQ(to_text(*copy, {.types = true}), to_text(*model, {.types = true}));
  EXPECT_EQ(copy->main().schedule()[0]->custom_options, bytes_of("options"));
  EXPECT_TRUE(copy->metadata.at(0).bytes.same_content(model->metadata[0].bytes));
  EXPECT_EQ(copy->signatures.at(0).outputs, model->signatures[0].outputs);
}

TEST(CircleFile, GivesEachOutputItsOwnName) {
  const auto model = parse_model("input x: float32[n]\na = NEG(x)\noutput a");
  model->main().add_output("b", model->main().outputs()[0].value);
  model->main().add_output("c", model->main().inputs()[0]);
  const auto copy = read_back(file_of(*model));
  std::vector<std::string> names{copy->main().inputs()[0].name()};
  for (const Output& output : copy->main().outputs()) names.push_back(output.name);
  EXPECT_EQ(join(names), "x, a, b, c");
}

TEST(CircleFile, InfersThroughALoopWhoseValueGrows) {
  const auto copy = read_back(file_of(R"(
    graph cond {
      input i: int32[]
      input v: float32[?, 4]
      more = LESS(i, 3)
      output more
    }
    graph body {
      input i: int32[]
      input v: float32[?, 4]
      next = ADD(i, 1)
      longer = CONCATENATION(v, v) axis=0
      output next, longer
    }
    input x: float32[1, 4]
    count, y = WHILE(0, x) @cond @body
    output y)"));
  EXPECT_EQ(output_shape(*copy), "[?, 4]");
  EXPECT_EQ(copy->live_graphs().size(), 3);
}

TEST(CircleFile, RebuildsTheOperatorTableAfterARewrite) {
  const auto first = parse_model("input x: float32[2]\na = NEG(x)\nb = ABS(a)\nc = EXP(b)\noutput c");
  first->writes_origins = true;
  const auto second = read_back(file_of(*first));
  second->main().redirect(second->main().schedule()[0]->output(), second->main().inputs()[0]);
  second->main().erase_dead_nodes();
  const Constant table = read_back(file_of(*second))->metadata.at(1).bytes;
  std::vector<uint32_t> words(table.byte_size() / 4);
  table.read(0, std::as_writable_bytes(std::span(words)));
  EXPECT_EQ(words, (std::vector<uint32_t>{2, 0, 1, 1, 1, 1, 2}));
}

TEST(CircleFile, RefusesCirclesOwnOperatorsAsTflite) {
  const auto model = parse_model("input x: float32[1, 2, 4]\ny = RMS_NORM(x, float32[4]) epsilon=0.001\noutput y");
  EXPECT_TRUE(mentions(error_of([&] { file_of(*model, Format::Tflite); }), "RMS_NORM"));
}

TEST(CircleFile, CallsAnOperatorThatHasLostItsOutputAnError) {
  const auto model = parse_model("input x: float32[2]\ny = ABS(x)\noutput y");
  add_uninferred(model->main(), Op::NEG, model->main().inputs(), {});
  EXPECT_TRUE(mentions(read_back(file_of(*model))->problems.at(0).message, "it has no outputs"));
}

TEST(CircleFile, CallsEveryTruncationAnError) {
  const Bytes whole = circle::write(*parse_model(kNetwork), Format::Circle).plan.bytes();
  for (size_t length = 8; length + 16 < whole.size(); length += 7) {
    const SourcePtr cut = memory_source("cut", {whole.begin(), whole.begin() + static_cast<ptrdiff_t>(length)});
    EXPECT_TRUE(mentions(error_of([&] { read_back(cut); }), "truncated")) << length;
  }
}

}  // namespace
}  // namespace circlet
