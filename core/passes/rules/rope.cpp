// Rotary position embedding: x * cos + concat(-second half, first half) * sin.
#include "passes/match.h"

namespace circlet::passes {
namespace {

// Whether `part` is the first (0) or the second (1) half of the last axis of `x`.
bool is_half(Value part, Value x, int64_t which) {
  const int64_t half = x.size(-1).value() / 2;
  Shape shape = x.shape();
  shape.back() = half;
  const Node* node = maker(part);
  if (!node || part.type().shape != shape) return false;
  if (node->op == Op::SPLIT) return node->input(1) == x && node->outputs().size() == 2 && node->output(which) == part;
  return node->input(0) == x && slice_begin(node) == Dims{0, 0, 0, which * half};
}

bool is_rotated(Value value, Value x) {
  const Node* joined = made_by(value, Op::CONCATENATION);
  if (!joined || joined->inputs().size() != 2 || !same_shape(value, x) || x.rank() != 4 || !x.size(-1).is_constant())
    return false;
  const Node* negation = made_by(joined->input(0), Op::NEG);
  return negation && is_half(negation->input(0), x, 1) && is_half(joined->input(1), x, 0);
}

Rewrite fuse_rope(const Node& node) {
  if (!is_float32(node.output())) return no_match;
  return either_order(node, [&](Value left, Value right) -> Rewrite {
    const Node* straight = made_by(left, Op::MUL);
    const Node* turned = made_by(right, Op::MUL);
    if (!straight || !turned) return no_match;
    return either_order(*straight, [&](Value x, Value cosines) {
      return either_order(*turned, [&](Value rotated, Value sines) -> Rewrite {
        if (!same_shape(x, node.output()) || !is_rotated(rotated, x)) return no_match;
        return activate(make({Op::ROPE, {{"mode", RoPEMode::GPT_NEOX}}}, {x, sines, cosines}), node.activation());
      });
    });
  });
}

}  // namespace

Rules rope_rules() {
  return {
      {.name = "fuse_rope",
       .description = "A spelled-out rotary embedding becomes ROPE",
       .stage = Stage::Recognize,
       .roots = {Op::ADD},
       .matcher = fuse_rope},
  };
}

}  // namespace circlet::passes
