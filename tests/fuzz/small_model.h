// The model that fuzzed shapes and options are applied to.
#pragma once

#include "builder/text.h"
#include "formats/circle/writer.h"
#include "target.h"

namespace circlet {

inline const Session& small_model() {
  static const auto model = parse_model(R"(
    input x: float32[1, 3, 8, 8]
    image = TRANSPOSE(x, [0, 2, 3, 1])
    down = CONV_2D(image, float32[3, 3, 3, 3], float32[3]) padding=SAME stride_w=2 stride_h=2
    scaled = MUL(down, float32[3])
    up = TRANSPOSE_CONV([1, 8, 8, 3], float32[3, 2, 2, 3], scaled) padding=VALID stride_w=2 stride_h=2
    sum = ADD(up, image)
    pairs = RESHAPE(sum, [1, -1, 2])
    y = SOFTMAX(pairs) beta=1
    output y)");
  static const Session session(as_source(circle::write(*model, Format::Circle).plan.bytes()), {});
  return session;
}

}  // namespace circlet
