// MatMulNBits on LiteRT's kernel for 4-bit blocks.
//
// In ONNX a weight is scale * (nibble - zero_point), and the scale may be negative. The kernel knows only
// magnitude * level, with a level from -8 to 7. What is left over is the same for a whole block:
//
//   scale > 0:  level = nibble - 8,  offset = magnitude * (8 - zero_point)
//   scale < 0:  level = 7 - nibble,  offset = magnitude * (zero_point - 7)
//
// So a second layer, as many times smaller as a block is long, multiplies the offsets by the sums of the data's blocks.
#include <algorithm>
#include <cmath>

#include "formats/onnx/integer_ops.h"
#include "ops/encoding.h"
#include "ops/weight_encoding.h"
#include "passes/match.h"

namespace circlet::passes {
namespace {

struct NibbleBlocks {
  Constant nibbles;              // [outputs, blocks, length]
  Constant scales, zero_points;  // float32, as [outputs, blocks, 1].
  std::array<Value, 3> tensors;  // Those that the three come from.
};

// The operands of (nibbles - zero_points) * scales.
std::optional<NibbleBlocks> nibble_blocks_of(const Node& product) {
  const Node* difference = made_by(product.input(0), Op::SUB);
  if (!difference) return std::nullopt;
  const std::array tensors{looking_through(difference->input(0), Op::CAST), product.input(1),
                           looking_through(difference->input(1), Op::CAST)};
  const Constant* bytes = tensors[0].constant();
  const std::optional<Constant> nibbles = bytes ? bytes->before_cast() : std::nullopt;
  if (!nibbles || nibbles->dtype() != DType::UINT4 || nibbles->dims().size() != 3) return std::nullopt;
  const Dims per_block{nibbles->dims()[0], nibbles->dims()[1], 1};
  const Constant* scales = float_constant(tensors[1]);
  const Constant* zero_points = tensors[2].constant();
  if (!scales || !zero_points || scales->dims() != per_block) return std::nullopt;
  if (!zero_points->dims().empty() && zero_points->dims() != per_block) return std::nullopt;
  if (!nibbles->is_available() || !scales->is_available() || !zero_points->is_available()) return std::nullopt;
  return NibbleBlocks{*nibbles, *scales, zero_points->cast(DType::FLOAT32).broadcast(per_block), tensors};
}

// These three take the same blocks of their operands, one in each row.

Array signed_levels(std::span<const Array> nibbles_and_scales) {
  Array levels(DType::INT4, nibbles_and_scales[0].dims());
  const int64_t block_bytes = levels.dims()[1] / 2;
  const std::byte* from = nibbles_and_scales[0].bytes().data();
  std::byte* to = levels.bytes().data();
  for (const float scale : nibbles_and_scales[1].to_vector<float>()) {
    const auto flipped_bits = static_cast<std::byte>(scale > 0 ? 0x88 : 0x77);
    for (int64_t i = 0; i < block_bytes; ++i) to[i] = scale == 0 ? std::byte{0} : from[i] ^ flipped_bits;
    from += block_bytes;
    to += block_bytes;
  }
  return levels;
}

Array scale_magnitudes(std::span<const Array> scales) {
  std::vector<float> magnitudes = scales[0].to_vector<float>();
  for (float& scale : magnitudes) scale = ops::storable_block_scale(std::abs(scale));
  return Array::of(magnitudes);
}

Array block_offsets(std::span<const Array> scales_and_zero_points) {
  const float* scales = scales_and_zero_points[0].data<float>();
  std::vector<float> offsets = scales_and_zero_points[1].to_vector<float>();
  for (size_t i = 0; i < offsets.size(); ++i) {
    const float steps = scales[i] > 0 ? 8 - offsets[i] : offsets[i] - 7;
    offsets[i] = scales[i] == 0 ? 0 : steps * ops::storable_block_scale(std::abs(scales[i]));
  }
  return Array::of(offsets);
}

// NaN if one of them is.
float largest_magnitude(const Constant& values) {
  float largest = 0;
  for (const float x : values.to_vector<float>()) {
    if (std::isnan(x)) return x;
    largest = std::max(largest, std::abs(x));
  }
  return largest;
}

struct BlockwiseWeights {
  Value levels;
  Value offsets;  // Empty if they are all 0.
};

// Absent if float16 cannot hold the scales or the offsets.
std::optional<BlockwiseWeights> blockwise_weights(const NibbleBlocks& given, Graph& graph, const std::string& name) {
  constexpr float kSmallestHalf = 0x1p-14F;
  constexpr float kLargestHalf = 0x1p15F;
  const int64_t outputs = given.nibbles.dims()[0];
  const int64_t length = given.nibbles.dims()[2];
  const Dims per_block{outputs, given.nibbles.dims()[1]};
  const int64_t count = element_count(per_block);
  const float largest_scale = largest_magnitude(given.scales);
  if (!(largest_scale >= kSmallestHalf && largest_scale <= kLargestHalf)) return std::nullopt;
  const Constant offsets =
      Constant::by_rows(DType::FLOAT32, per_block, count, {given.scales, given.zero_points}, block_offsets);
  const float largest_offset = largest_magnitude(offsets);
  if (!(largest_offset <= kLargestHalf)) return std::nullopt;

  const Constant magnitudes = Constant::by_rows(DType::FLOAT32, per_block, count, {given.scales}, scale_magnitudes);
  const Constant levels = Constant::by_rows(DType::INT4, {outputs, per_block[1] * length}, count,
                                            {given.nibbles, given.scales}, signed_levels);
  return BlockwiseWeights{
      .levels = graph.add_constant(levels, blocks_of(magnitudes.cast(DType::FLOAT16), length, name + "/scales")),
      .offsets = largest_offset == 0 ? Value() : graph.add_constant(offsets.cast(DType::FLOAT16))};
}

// By NibbleBlocks::tensors, so that shared weights stay shared.
using KnownBlocks = std::map<std::array<Value, 3>, std::optional<BlockwiseWeights>>;

// FC(x, slice(reshape((nibbles - zero_points) * scales))). The slice drops what fills up the last block.
Rewrite fuse_nibble_blocks(const Node& layer, KnownBlocks& known) {
  const Node* cut = made_by(layer.input(1), Op::SLICE);
  const Node* flattening = made_by(cut ? cut->input(0) : layer.input(1), Op::RESHAPE);
  const Node* product = flattening ? made_by(flattening->input(0), Op::MUL) : nullptr;
  const std::optional<NibbleBlocks> given = product ? nibble_blocks_of(*product) : std::nullopt;
  Value x = layer.input(0);
  if (!given || !is_float32(x) || layer.activation() != Activation::NONE) return no_match;
  const int64_t outputs = given->nibbles.dims()[0];
  const int64_t blocks = given->nibbles.dims()[1];
  const int64_t length = given->nibbles.dims()[2];
  const bool has_kernel = outputs >= 4 && blocks * length >= 32 && length % 2 == 0;
  const bool keeps_rows = flattening->output().shape() == Shape{outputs, blocks * length} &&
                          layer.input(1).size(0) == outputs && (!cut || slice_begin(cut) == Dims{0, 0});
  if (!has_kernel || !keeps_rows || x.rank() != layer.output().rank()) return no_match;
  const auto [entry, is_new] = known.try_emplace(given->tensors);
  std::optional<BlockwiseWeights>& weights = entry->second;
  if (is_new) weights = blockwise_weights(*given, layer.graph(), display_name(layer.output()));
  for (const Value key : given->tensors) key.tensor().is_remembered = true;
  if (!weights) return no_match;
  weights->levels.tensor().is_remembered = true;
  if (weights->offsets) weights->offsets.tensor().is_remembered = true;

  Shape after(x.rank(), 0);
  after.back() = blocks * length - layer.input(1).size(1);
  x = pad(x, Shape(x.rank(), 0), after);
  Value result = remake(layer, {x, weights->levels, layer.input(2)})[0];
  if (weights->offsets) {
    const Value by_block = reshape(x, joined(sizes_between(x.shape(), 0, x.rank() - 1), {blocks, length}));
    const Value sums = reduce(Op::SUM, by_block, {-1}, /*keep_dims=*/false);
    result = result + fully_connected(sums, onnx::dequantize_at_run_time(weights->offsets));
  }
  layer.graph().model().report(Severity::Note, {},
                               "4-bit layers run on a kernel that rounds their data and their scales to 8 bits; "
                               "--no-fuse_blockwise_weights keeps the source's arithmetic, at twice the size");
  return result;
}

}  // namespace

Rules blockwise_rules() {
  const auto known = std::make_shared<KnownBlocks>();
  return {
      {.name = "fuse_blockwise_weights",
       .description = "ONNX's MatMulNBits becomes a FULLY_CONNECTED on 4-bit blocks, which only LiteRT runs",
       .level = 2,
       .stage = Stage::AsRead,
       .roots = {Op::FULLY_CONNECTED},
       .matcher = [known](const Node& layer) { return fuse_nibble_blocks(layer, *known); },
       .changes_results = true},
  };
}

}  // namespace circlet::passes
