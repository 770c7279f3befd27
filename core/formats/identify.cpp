#include "formats/identify.h"

#include <algorithm>
#include <array>

namespace circlet {
namespace {

using namespace std::string_view_literals;

// A kind of file that people mistake for a model. It is known by the bytes `mark` at `offset`.
struct Impostor {
  size_t offset;
  std::string_view mark;
  std::string_view diagnosis;
};

constexpr std::string_view kLfsMark = "version https://git-lfs";
constexpr std::string_view kAnnexMark = "/annex/objects/";
constexpr std::string_view kCheckpoint =
    "is a PyTorch checkpoint. Export the model with torch.onnx.export, and open the .onnx file";

constexpr std::array kImpostors{
    Impostor{0, kLfsMark, "is a Git LFS pointer, not the model itself. Fetch the real file with `git lfs pull`"},
    Impostor{0, kAnnexMark, "is a git-annex pointer, not the model itself. Fetch the real file with `git annex get`"},
    Impostor{0, "GGUF", "is a GGUF file, which holds weights but no graph. Export the original model to ONNX"},
    Impostor{4, "ORTM", "is in ONNX Runtime's .ort format. Open the .onnx file that it was made from"},
    Impostor{4, "ET1", "is an ExecuTorch program. Export the original model to ONNX"},
    Impostor{0, "\x80\x02\x8a\x0a", kCheckpoint},
    Impostor{0, "\x89HDF", "is an HDF5 file, such as Keras saves. Convert it to TFLite or ONNX first"},
    Impostor{0, "\x93NUMPY", "is a NumPy array, not a model"},
    Impostor{0, "\x1f\x8b", "is compressed with gzip. Unpack it, and open the model inside"},
    Impostor{0,
             "\xfd"
             "7zXZ",
             "is compressed with xz. Unpack it, and open the model inside"},
    Impostor{0, "7z\xbc\xaf", "is a 7z archive. Unpack it, and open the model inside"},
    Impostor{257, "ustar", "is a tar archive. Unpack it, and open the model inside"},
    Impostor{0, "\x89PNG", "is an image, not a model"},
    Impostor{0, "\xff\xd8\xff", "is an image, not a model"},
};

bool is_text(std::string_view head) {
  return std::ranges::none_of(head,
                              [](char letter) { return letter >= 0 && letter < ' ' && !"\t\r\n"sv.contains(letter); });
}

// A ModelProto starts with one of its own fields, nearly always ir_version.
bool starts_like_onnx(std::string_view head) {
  return "\x08\x12\x1a\x22\x28\x32\x3a\x42\x72"sv.contains(head[0]) && !is_text(head);
}

// The tag of ir_version, and then a plausible version.
bool starts_with_ir_version(std::string_view head) {
  return head.size() > 1 && head[0] == '\x08' && head[1] > 0 && head[1] < 32;
}

bool is_named_like_data(const std::string& name) {
  return std::ranges::any_of(std::array{".data", "_data", ".bin", ".weight", ".weights", ".bias"},
                             [&](const char* ending) { return lower_case(name).ends_with(ending); });
}

bool is_web_page(std::string_view head) {
  const std::string text = lower_case(head);
  return is_text(head) && (text.contains("<html") || text.contains("<!doctype") || text.contains("<?xml"));
}

std::string head_of(const Source& source) {
  std::string head(std::min<uint64_t>(source.size(), 512), '\0');
  source.read(0, std::as_writable_bytes(std::span(head)));
  return head;
}

std::string_view diagnose(std::string_view head) {
  for (const auto& [offset, mark, diagnosis] : kImpostors) {
    if (head.size() > offset && head.substr(offset).starts_with(mark)) return diagnosis;
  }
  if (head.starts_with("PK\x03\x04"))
    return head.contains("data.pkl") || head.contains("/data/0")
               ? kCheckpoint
               : "is a zip archive. Unpack it, and open the model inside";
  // The 64-bit length of a JSON header, and then the header.
  if (head.size() > 9 && head.substr(4).starts_with("\0\0\0\0{\""sv)) {
    return "is a safetensors file, which holds weights but no graph. Export the original model to ONNX";
  }
  if (!is_text(head)) return {};
  if (is_web_page(head)) {
    return "is a web page, not a model. The download probably failed or led to a page about the file; use the raw "
           "file's link";
  }
  return "is a text file, not a model. If it was downloaded, it may hold the server's error message";
}

}  // namespace

Format identify(const Source& source) {
  if (source.size() == 0) fail("'", source.name(), "' is empty. Download or copy it again");
  const std::string head = head_of(source);
  const std::string_view identifier = std::string_view(head).substr(std::min<size_t>(head.size(), 4), 4);
  if (identifier == "CIR0") return Format::Circle;
  if (identifier == "TFL3") return Format::Tflite;
  if (const std::string_view diagnosis = diagnose(head); !diagnosis.empty()) fail("'", source.name(), "' ", diagnosis);
  // Weights are arbitrary bytes, so where the name suggests them, only ir_version counts as a model's start.
  const bool named_like_data = is_named_like_data(source.name());
  if (named_like_data ? starts_with_ir_version(head) : starts_like_onnx(head)) return Format::Onnx;
  if (named_like_data)
    fail("'", source.name(), "' looks like the weights of an ONNX model. Open the .onnx file together with it");
  fail("'", source.name(),
       "' is not an ONNX, TFLite or Circle model. If it holds an ONNX model's weights, open the .onnx file together "
       "with it");
}

std::optional<std::string> diagnose_data_file(const Source& source) {
  // A larger file is none of these, and a shape check need not touch it.
  constexpr uint64_t kLargestPage = 8 << 20;
  if (source.size() == 0 || source.size() > kLargestPage) return std::nullopt;
  const std::string head = head_of(source);
  if (head.starts_with(kLfsMark)) return "is a Git LFS pointer, not the weights. Fetch them with `git lfs pull`";
  if (head.starts_with(kAnnexMark)) return "is a git-annex pointer, not the weights. Fetch them with `git annex get`";
  if (is_web_page(head)) return "is a web page, not the weights. Its download probably failed; use the raw file's link";
  return std::nullopt;
}

}  // namespace circlet
