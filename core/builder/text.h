// The text form of a graph, for dumps and tests:
//
//   input x: float32[1, height, 8, 3]
//   input q: int8[4] scale=[0.5] zero_point=[3]
//   w = float32[4, 3, 3, 3]                 # seeded random elements; `{0.5}` after it would fill it with one
//   %0 = CONV_2D(x, w, float32[4]{0, 0, 1, 0}) padding=SAME stride_w=1 stride_h=1
//   %1, %2 = SPLIT(3, %0) num_splits=2      # 3 is an int32 scalar, 0.5 a float32 one, [0, 2] an int32 vector
//   %3 = QUANTIZE(%1) -> int8 scale=[0.1] zero_point=[0]
//   y = FULLY_CONNECTED(%2, w2, _)          # _ is an omitted input
//   e = CUSTOM:Erf(y) -> float32[1, 4]
//   output y, e
//
// Subgraphs come first, each as `graph NAME { ... }`, and are called as `IF(c, x) @then @else`.
#pragma once

#include "ir/model.h"

namespace circlet {

struct TextStyle {
  bool types = false;  // Follow each result with its type and shape.
};

// Inputs and outputs keep their names, and all else is numbered in order, so equal graphs give equal text.
// Constants appear in place, with their elements if they are few.
std::string to_text(Model& model, TextStyle style = {});

std::unique_ptr<Model> parse_model(std::string_view text);

}  // namespace circlet
