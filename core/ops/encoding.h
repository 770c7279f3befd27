// Between the stored form of a tensor and the real numbers that it stands for.
#pragma once

#include "ir/constants/constant.h"
#include "ir/constants/sparsity.h"
#include "ir/type.h"
#include "kernels/loops.h"

namespace circlet {

// float32 values of a float or a quantized tensor. Streams.
Constant dequantized(const Constant& stored, const Type& type);
// The same, loaded.
Array real_array(const Constant& stored, const Type& type);
// The inverse, from float32. Saturates, and rounds halves away from 0 as LiteRT does.
Array quantized(const Array& reals, const Type& type);

// Blockwise quantization, from float16 `scales` as [rows, blocks]. A file has them as a tensor of this name.
std::shared_ptr<const Quantization> blocks_of(Constant scales, int64_t block_length, std::string name);
// int8 values from -8 to 7 as int4, two to a byte.
Array packed_nibbles(const Array& levels);
// Whether this input may be blockwise.
bool takes_blocks(Op op, size_t input);

// The dense form of a sparse tensor's stored elements.
Array densified(const Array& stored, const Sparsity& sparsity, const Type& type);

// Whether it has 8 bits, one scale, and a zero point that those bits can hold.
bool has_plain_bytes(const Type& type);
// Of such a type.
ByteForm byte_form(const Type& type);

// The values that an integer type can hold, up to 62 bits.
Interval stored_range(DType dtype);

}  // namespace circlet
