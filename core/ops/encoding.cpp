#include "ops/encoding.h"

#include <cmath>
#include <cstring>

#include "kernels/parallel.h"
#include "ops/kernel_call.h"

namespace circlet {
namespace {

ops::Around around_channels(const Dims& dims, const Type& type) {
  if (!type.is_per_axis()) return {{1, element_count(dims)}, 0};
  const ops::Around around(dims, type.quantization->axis);
  if (around.length != std::ssize(type.quantization->scales)) {
    fail("a tensor of shape ", dims, " has ", type.quantization->scales.size(), " scales along axis ",
         type.quantization->axis);
  }
  return around;
}

float zero_point(const Quantization& quantization, size_t channel) {
  const std::vector<int64_t>& points = quantization.zero_points;
  return points.empty() ? 0 : static_cast<float>(points[channel % points.size()]);
}

// Expands TFLite's sparse format, which generalizes CSR. Some axes may be split into blocks, and the resulting axes are
// stored in any order, as *levels*. A dense level has every index. A compressed one lists, for each position of the
// level above, the indices that are present: indices[segments[position]] up to indices[segments[position + 1]].
class Densifier {
 public:
  Densifier(const Array& stored, const Sparsity& sparsity, Array& dense)
      : stored_(stored), levels_(sparsity.levels), dense_(dense) {
    const auto rank = static_cast<size_t>(dense.rank());
    const Permutation order(sparsity.traversal_order.begin(), sparsity.traversal_order.end());
    expect(order.size() == levels_.size() && order.size() == rank + sparsity.block_map.size() &&
           order.size() <= 2 * rank && is_permutation(order));
    const Permutation level_of = inverse(order);
    Dims strides = strides_of(dense.dims());
    Dims lengths = dense.dims();
    // A blocked axis now counts blocks, and a new last axis runs within the block.
    for (size_t block = 0; block < sparsity.block_map.size(); ++block) {
      const int64_t axis = ops::checked_index(sparsity.block_map[block], dense.rank());
      const int64_t length = levels_[level_of[rank + block]].dense_size;
      expect(length > 0 && lengths[axis] % length == 0);
      strides.push_back(strides[axis]);
      lengths.push_back(length);
      strides[axis] *= length;
      lengths[axis] /= length;
    }
    strides_ = permuted(strides, order);
    lengths_ = permuted(lengths, order);
  }

  // `position` counts the stored entries of the level above, and `offset` the elements of the dense tensor.
  void visit(size_t depth, int64_t position, int64_t offset) {
    if (depth == levels_.size()) {
      const size_t width = byte_width(dense_.dtype());
      expect(position < stored_.count());
      std::memcpy(&dense_.bytes()[offset * width], &stored_.bytes()[position * width], width);
      return;
    }
    const Sparsity::Level& level = levels_[depth];
    const int64_t length = lengths_[depth];
    if (!level.compressed) {
      for (int64_t i = 0; i < length; ++i) visit(depth + 1, position * length + i, offset + i * strides_[depth]);
      return;
    }
    expect(position + 1 < std::ssize(level.segments));
    const int64_t first = level.segments[position];
    const int64_t end = level.segments[position + 1];
    expect(first >= 0 && end <= std::ssize(level.indices) && end - first <= length);
    for (int64_t i = first; i < end; ++i) {
      visit(depth + 1, i, offset + ops::checked_index(level.indices[i], length) * strides_[depth]);
    }
  }

 private:
  static void expect(bool holds) {
    if (!holds) fail("a sparse tensor's indices do not fit its shape and data");
  }

  const Array& stored_;
  const std::vector<Sparsity::Level>& levels_;
  Array& dense_;
  Dims strides_, lengths_;
};

Array dequantized_blocks(std::span<const Array> operands) {
  Array reals = operands[0].cast(DType::FLOAT32);
  const int64_t length = reals.dims()[1];
  float* block = reals.data<float>();
  for (const float scale : operands[1].to_vector<float>()) {
    for (int64_t i = 0; i < length; ++i) block[i] *= scale;
    block += length;
  }
  return reals;
}

}  // namespace

Constant dequantized(const Constant& stored, const Type& type) {
  if (type.is_blockwise()) {
    const Constant& scales = type.quantization->blocks->scales.data;
    return Constant::by_rows(DType::FLOAT32, stored.dims(), scales.count(), {stored, scales}, dequantized_blocks);
  }
  if (!type.is_quantized()) return stored.cast(DType::FLOAT32);
  const Quantization& quantization = *type.quantization;
  std::vector<float> shifts(around_channels(stored.dims(), type).length);
  for (size_t channel = 0; channel < shifts.size(); ++channel) shifts[channel] = -zero_point(quantization, channel);
  return stored.scaled(quantization.axis, Array::of(quantization.scales), Array::of(shifts));
}

bool has_plain_bytes(const Type& type) {
  if (!type.is_quantized() || type.is_per_axis() || (type.dtype != DType::INT8 && type.dtype != DType::UINT8))
    return false;
  const std::vector<int64_t>& zero = type.quantization->zero_points;
  return zero.empty() || (zero[0] >= stored_range(type.dtype).low && zero[0] <= stored_range(type.dtype).high);
}

ByteForm byte_form(const Type& type) {
  return {.is_signed = type.dtype == DType::INT8,
          .zero_point = static_cast<int32_t>(zero_point(*type.quantization, 0))};
}

Array real_array(const Constant& stored, const Type& type) {
  if (!has_plain_bytes(type)) return dequantized(stored, type).load();
  const Array bytes = stored.load();
  Array reals(DType::FLOAT32, bytes.dims());
  parallel_for(static_cast<ptrdiff_t>(reals.count()), /*cycles=*/0.25, [&](ptrdiff_t begin, ptrdiff_t end) {
    loops().dequantize(&bytes.bytes()[begin], reals.data<float>() + begin, end - begin, type.quantization->scales[0],
                       byte_form(type));
  });
  return reals;
}

Array quantized(const Array& reals, const Type& type) {
  if (!type.is_quantized()) return reals.cast(type.dtype);
  if (has_plain_bytes(type)) {
    Array bytes(type.dtype, reals.dims());
    const float* from = reals.data<float>();
    parallel_for(static_cast<ptrdiff_t>(reals.count()), /*cycles=*/0.5, [&](ptrdiff_t begin, ptrdiff_t end) {
      loops().quantize(from + begin, &bytes.bytes()[begin], end - begin, type.quantization->scales[0], byte_form(type));
    });
    return bytes;
  }
  const auto [outer, channels, inner] = around_channels(reals.dims(), type);
  const Interval range = stored_range(type.dtype);
  const auto low = static_cast<float>(range.low);
  const auto high = static_cast<float>(range.high);
  Array steps(DType::FLOAT32, reals.dims());
  const float* from = reals.data<float>();
  float* to = steps.data<float>();
  for (int64_t row = 0; row < outer * channels; ++row, from += inner, to += inner) {
    const float scale = type.quantization->scales[row % channels];
    const float zero = zero_point(*type.quantization, row % channels);
    for (int64_t i = 0; i < inner; ++i) to[i] = std::clamp(std::round(from[i] / scale) + zero, low, high);
  }
  return steps.cast(type.dtype);
}

std::shared_ptr<const Quantization> blocks_of(Constant scales, int64_t block_length, std::string name) {
  BlockQuantization blocks{.scales = {.name = std::move(name), .data = std::move(scales)},
                           .block_size = static_cast<int32_t>(block_length)};
  return std::make_shared<Quantization>(Quantization{.blocks = std::make_shared<BlockQuantization>(std::move(blocks))});
}

Array packed_nibbles(const Array& levels) {
  Array packed(DType::INT4, levels.dims());
  const int8_t* from = levels.data<int8_t>();
  const std::span<std::byte> to = packed.bytes();
  const auto pairs = static_cast<size_t>(levels.count() / 2);
  for (size_t i = 0; i < pairs; ++i) to[i] = static_cast<std::byte>((from[2 * i] & 15) | (from[2 * i + 1] & 15) << 4);
  if (pairs < to.size()) to.back() = static_cast<std::byte>(from[2 * pairs] & 15);
  return packed;
}

bool takes_blocks(Op op, size_t input) {
  return input == 1 && (op == Op::FULLY_CONNECTED || op == Op::EMBEDDING_LOOKUP);
}

Array densified(const Array& stored, const Sparsity& sparsity, const Type& type) {
  if (byte_width(type.dtype) == 0) unsupported("cannot expand a sparse tensor of ", type.dtype, " values");
  Array dense = ops::zeros(type.dtype, to_dims(type.shape.value()));
  if (dense.count() > 0) Densifier(stored, sparsity, dense).visit(/*depth=*/0, /*position=*/0, /*offset=*/0);
  return dense;
}

Interval stored_range(DType dtype) {
  const int64_t half = int64_t{1} << (std::clamp(bit_width(dtype), 1, 62) - 1);
  return is_unsigned(dtype) ? Interval{0, 2 * half - 1} : Interval{-half, half - 1};
}

}  // namespace circlet
