// docs/onnx-operators.md ends with tables that come from the registry. CIRCLET_UPDATE=1 rewrites them.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "formats/onnx/lowering.h"
#include "formats/onnx/proto.h"

namespace circlet::onnx {
namespace {

constexpr std::string_view kMarker = "<!-- Generated: CIRCLET_UPDATE=1 core_tests --gtest_filter='OnnxDocs.*' -->\n";

std::string section(std::string_view title, std::string_view domain) {
  std::vector<std::string_view> whole;
  std::string rows;
  size_t count = 0;
  for (const auto& [op_type, entry] : lowerings()) {
    const size_t name_start = op_type.rfind('.') + 1;
    if (op_type.substr(0, name_start) != domain) continue;
    ++count;
    if (entry.limits.empty()) {
      whole.push_back(op_type.substr(name_start));
    } else {
      rows += cat("| ", op_type.substr(name_start), " | ", entry.limits, " |\n");
    }
  }
  return cat("\n## ", title, "\n\n", count, " operators. These have no limits of their own:\n\n", join(whole),
             ".\n\n| Operator | Limits |\n|---|---|\n", rows);
}

TEST(OnnxDocs, ListTheRegistry) {
  const std::filesystem::path path = CIRCLET_SOURCE_DIR "/docs/onnx-operators.md";
  std::stringstream file;
  file << std::ifstream(path).rdbuf();
  const std::string page = file.str();
  ASSERT_TRUE(page.contains(kMarker));
  const std::string current = cat(page.substr(0, page.find(kMarker)), kMarker,
                                  section(cat("ONNX, opsets ", kOldestOpset, " to ", kNewestOpset), ""),
                                  section("com.microsoft", "com.microsoft."));
  if (std::getenv("CIRCLET_UPDATE") != nullptr) {
    std::ofstream(path) << current;
  } else {
    EXPECT_EQ(page, current);
  }
}

}  // namespace
}  // namespace circlet::onnx
