#include "formats/identify.h"
#include "formats/shape_request.h"
#include "harness.h"

namespace circlet {
namespace {

using namespace std::string_view_literals;

std::string parsed(std::string_view text) {
  std::vector<std::string> words;
  for (const RequestedSize& size : parse_shape(text))
    words.push_back(size.size >= 0 ? to_text(size.size) : size.symbol.empty() ? "?" : size.symbol);
  return join(words, ",");
}

TEST(ParseShape, TakesShapesAsPeopleTypeThem) {
  for (const char* text : {"1,3,224,224", "1x3x224x224", "1 X 3 X 224 X 224", "[1, 3, 224, 224]", " (1,3,224,224,) ",
                           "1×3×224×224", "1  3 224 224", "torch.Size([1, 3, 224, 224])", "1,\u00a03, 224, 224"}) {
    EXPECT_EQ(parsed(text), "1,3,224,224") << text;
  }
  EXPECT_EQ(parsed("(None, -1, ?, 'max_len')"), "?,?,?,max_len");
  EXPECT_EQ(parsed("Nx3xHxW"), "N,3,H,W");
  EXPECT_EQ(parsed("max_len"), "max_len");
  EXPECT_EQ(parsed("[]"), "");
}

TEST(ParseShape, RefusesWhatIsNoShape) {
  for (const char* text : {"1,,3", "1,-2", "1.5", "1,3e2", "[1,2", "99999999999", "1x"})
    EXPECT_THROW(parse_shape(text), UsageError) << text;
}

TEST(FindTensor, AnswersAWrongNameWithTheRightOnes) {
  EXPECT_EQ(find_tensor("", {"only"}, "input"), 0);
  EXPECT_EQ(error_of([] { find_tensor("c", {"a", "b"}, "input"); }),
            "there is no input called 'c'; the inputs are 'a', 'b'");
}

TEST(Identify, NamesWhatAFileIsInstead) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:12\n", "git lfs pull"},
      {"\xef\xbb\xbf\n<!DOCTYPE html><html>", "web page"},
      {"Entry not found", "text file"},
      {"PK\x03\x04\0\0archive/data.pkl"sv, "PyTorch checkpoint"},
      {"PK\x03\x04\0\0model.onnx"sv, "zip archive"},
      {"\x08\x01\0\0\0\0\0\0{\"weight\":"sv, "safetensors"},
      {"GGUF\x03\0"sv, "GGUF"},
      {"\x1f\x8b\x08\0"sv, "gzip"},
      {"\x14\0\0\0ORTM"sv, ".ort"},
      {"\x91\x02\x80\x3f\0\0"sv, "together with it"},
  };
  for (const auto& [head, cause] : kCases)
    EXPECT_TRUE(mentions(error_of([&] { identify(*memory_source("model.onnx", bytes_of(head))); }), cause));
}

TEST(Identify, GoesByContentAndNotByName) {
  EXPECT_EQ(identify(*memory_source("MODEL.ONNX", bytes_of("\x1c\0\0\0TFL3"sv))), Format::Tflite);
  EXPECT_EQ(identify(*memory_source("model.bin", bytes_of("\x08\x09\x12\x00"sv))), Format::Onnx);
  EXPECT_TRUE(
      mentions(error_of([] { identify(*memory_source("model.onnx.data", bytes_of("\x12\x80\x01\x3f"))); }), "weights"));
}

}  // namespace
}  // namespace circlet
