#include "small_model.h"

// The input's shape, and on a second line the output's.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace circlet;
  const std::vector<std::string_view> lines = split_text(as_text(data, size), '\n');
  expect_error_at_worst([&] {
    ShapeRequest shapes{.input_shapes = {{"x", parse_shape(lines[0])}}};
    if (lines.size() > 1) shapes.output_shapes = {{"y", parse_shape(lines[1])}};
    exercise(small_model(), {shapes});
  });
  return 0;
}
