// --input-type and --output-type.
#include "api/session.h"
#include "formats/circle_files.h"

namespace circlet {
namespace {

constexpr std::string_view kFloatEdges = R"(
  input x: float32[n, 4]
  q = QUANTIZE(x) -> int8 scale=[0.25] zero_point=[-3]
  s = ADD(q, q) -> int8 scale=[0.5] zero_point=[5]
  y = DEQUANTIZE(s)
  output y)";

constexpr std::string_view kIntegerEdges = R"(
  input x: int8[1, 4] scale=[0.25] zero_point=[-3]
  y = ADD(x, x) -> int8 scale=[0.5] zero_point=[5]
  output y)";

OptimizeOptions edge_types(const std::string& input, const std::string& output) {
  return {
      .format = Format::Tflite, .level = 0, .edits = {.input_types = {{"", input}}, .output_types = {{"", output}}}};
}

ConvertReport retyped(std::string_view text, const OptimizeOptions& options) {
  const Session session(file_of(text), {});
  const Conversion conversion = session.convert({options});
  const Session written(conversion);
  EXPECT_EQ(session.verify({options}, {}).verdict, VerifyReport::Verdict::Verified);
  EXPECT_EQ(session.verify({options}, {}, &written).verdict, VerifyReport::Verdict::Verified);
  const Report stored = written.inspect({});
  EXPECT_EQ(stored.inputs[0].name, "x");
  EXPECT_EQ(stored.outputs[0].name, "y");
  return conversion.report;
}

std::string encoding_at(const ConvertReport& report, Side side) {
  const auto change = std::ranges::find(report.interface_changes, side, &InterfaceChangeInfo::side);
  const TensorInfo& port = (side == Side::Input ? report.inputs : report.outputs).at(change->position);
  return cat(port.dtype, " ", change->scale.value_or(0), " ", change->zero_point.value_or(0));
}

TEST(EdgeTypes, ExposeTheQuantizedTensors) {
  const ConvertReport report = retyped(kFloatEdges, edge_types("int8", "int8"));
  EXPECT_EQ(report.operators.after, (Counts{{"ADD", 1}}));
  EXPECT_EQ(encoding_at(report, Side::Input), "int8 0.25 -3");
  EXPECT_EQ(encoding_at(report, Side::Output), "int8 0.5 5");
  EXPECT_EQ(report.interface_changes[0].source_dtype, "float32");
}

TEST(EdgeTypes, RequantizeToAnotherType) {
  for (const std::string_view model : {kFloatEdges, kIntegerEdges}) {
    const ConvertReport report = retyped(model, edge_types("uint8", "int16"));
    EXPECT_EQ(report.operators.after, (Counts{{"ADD", 1}, {"QUANTIZE", 2}}));
    EXPECT_EQ(encoding_at(report, Side::Input), "uint8 0.25 125");
    EXPECT_EQ(encoding_at(report, Side::Output), "int16 0.00390625 0");
  }
}

TEST(EdgeTypes, CoverTheRangeOf16BitsIn8) {
  const ConvertReport report = retyped(R"(
    input x: int16[8] scale=[0.5] zero_point=[0]
    y = MAXIMUM(x, x) -> int16 scale=[0.5] zero_point=[0]
    output y)",
                                       edge_types("int16", "uint8"));
  EXPECT_EQ(encoding_at(report, Side::Output), "uint8 128.5 128");
}

TEST(EdgeTypes, HideQuantizedEdges) {
  const ConvertReport report = retyped(kIntegerEdges, edge_types("float32", "float32"));
  EXPECT_EQ(report.operators.after, (Counts{{"ADD", 1}, {"DEQUANTIZE", 1}, {"QUANTIZE", 1}}));
  EXPECT_EQ(report.inputs[0].dtype, "float32");
  EXPECT_EQ(report.outputs[0].dtype, "float32");
}

TEST(EdgeTypes, UndoAChangeOfSignAtTheEdges) {
  const ConvertReport report = retyped(R"(
    input x: float32[4]
    u = QUANTIZE(x) -> uint8 scale=[0.25] zero_point=[125]
    q = QUANTIZE(u) -> int8 scale=[0.25] zero_point=[-3]
    s = ADD(q, q) -> int8 scale=[0.5] zero_point=[5]
    y = QUANTIZE(s) -> uint8 scale=[0.5] zero_point=[133]
    output y)",
                                       edge_types("int8", "int8"));
  EXPECT_EQ(report.operators.after, (Counts{{"ADD", 1}}));
}

TEST(EdgeTypes, MoveIntegersThroughGlue) {
  const ConvertReport report = retyped(R"(
    input x: float32[n, 2, 3]
    t = TRANSPOSE(x, [0, 2, 1])
    q = QUANTIZE(t) -> int8 scale=[0.25] zero_point=[-3]
    s = ADD(q, q) -> int8 scale=[0.5] zero_point=[5]
    d = DEQUANTIZE(s)
    y = RESHAPE(d, [-1, 6])
    output y)",
                                       edge_types("int8", "int8"));
  EXPECT_EQ(report.operators.after, (Counts{{"ADD", 1}, {"RESHAPE", 1}, {"TRANSPOSE", 1}}));
}

TEST(EdgeTypes, GiveTheJoinedPartsOfAnOutputOneScale) {
  const Session session(file_of(R"(
    input x: float32[2]
    a = QUANTIZE(x) -> int8 scale=[0.25] zero_point=[0]
    b = QUANTIZE(x) -> int8 scale=[1.0] zero_point=[-28]
    c = DEQUANTIZE(a)
    d = DEQUANTIZE(b)
    y = CONCATENATION(c, d) axis=0
    output y)"),
                        {});
  const OptimizeOptions options = edge_types("float32", "int8");
  const ConvertReport report = session.convert({options}).report;
  EXPECT_EQ(encoding_at(report, Side::Output), "int8 1 -28");
  EXPECT_TRUE(mentions(report.problems.at(0).message, "rounded to one scale"));
  const RunResult result =
      session.run({.options = options, .stage = ModelStage::Converted}, {{"x", Array::of<float>({3, 100})}});
  EXPECT_EQ(result.outputs[0].array.to_vector<int64_t>(), (Dims{-25, 4, -25, 72}));
}

TEST(EdgeTypes, ServeOtherReadersAndLeaveIndicesAlone) {
  const ConvertReport report =
      retyped(R"(
    input x: float32[4]
    input ids: int32[2]
    q = QUANTIZE(x) -> int8 scale=[0.25] zero_point=[0]
    y = DEQUANTIZE(q)
    z = GATHER(x, ids)
    output y, z)",
              {.level = 0, .edits = {.input_types = {{"", "int8"}}, .output_types = {{"y", "uint8"}}}});
  EXPECT_EQ(report.operators.after, (Counts{{"DEQUANTIZE", 1}, {"GATHER", 1}, {"QUANTIZE", 1}}));
  EXPECT_EQ(report.inputs[1].dtype, "int32");
  EXPECT_EQ(report.outputs[1].dtype, "float32");
}

TEST(EdgeTypes, RunTakesTheOldTypeOrTheNew) {
  const Session session(file_of(kFloatEdges), {});
  const RunOptions request{.options = edge_types("int8", "int8"), .stage = ModelStage::Converted};
  for (const Array& x : {Array::of<float>({0, 1, -1, 2}, {1, 4}), Array::of<int8_t>({-3, 1, -7, 5}, {1, 4})})
    EXPECT_EQ(session.run(request, {{"x", x}}).outputs[0].array.to_vector<int64_t>(), (Dims{5, 9, 1, 13}));
}

TEST(EdgeTypes, RefuseWhatQuantizationDoesNotGive) {
  const auto error = [](std::string_view text, const EdgeTypes& types) {
    return error_of([&] { Session(file_of(text), {}).convert({{.edits = {.input_types = types}}}); });
  };
  EXPECT_TRUE(mentions(error("input x: float32[2]\ny = ABS(x)\noutput y", {{"", "int8"}}), "is not quantized"));
  EXPECT_TRUE(mentions(error(kIntegerEdges, {{"", "float16"}}), "cannot be made float16"));
  EXPECT_TRUE(mentions(error(kFloatEdges, {{"", "byte"}}), "there is no type 'byte'"));
  EXPECT_TRUE(mentions(error(kFloatEdges, {{"z", "int8"}}), "there is no input called 'z'"));
}

}  // namespace
}  // namespace circlet
