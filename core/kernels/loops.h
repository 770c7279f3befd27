// The innermost loops. They are written once with Highway under loops/, and compiled for each instruction set: natively
// for several, of which the processor's best is chosen when the program runs. Their callers cut the work up and share
// it among threads.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/simd.h"

namespace circlet {

// How a tensor of 8 bits holds its numbers.
struct ByteForm {
  bool is_signed = true;
  int32_t zero_point = 0;
};

// The end of an integer layer: sum * fraction / 2^31 / 2^shift, each step rounded as in LiteRT, then stored.
struct ByteResult {
  ByteForm form;
  int32_t low = INT8_MIN, high = INT8_MAX;  // The stored values that its type and its activation allow.
  bool rounds_away = false;                 // A tie in the last shift goes away from 0, and not upwards.
};

struct FixedFactor {
  int32_t fraction = 0;
  int32_t shift = 0;  // To the right, from 0 to 31.
};

// What a product multiplies. Either side is read in *words* of 32 bits: a float, two int16, or four bytes. Of those,
// the left one's are unsigned and the right one's signed.
enum class Words : uint8_t { Floats, Shorts, Bytes };

// Some rows of a product, by one *panel*: a few vectors' width of the right matrix. A panel has a row of biases, for
// integers one of fractions and one of shifts, and then a row for each word of the depth.
struct PanelProduct {
  const std::byte* left;
  std::span<const ptrdiff_t> rows;  // Where each starts in `left`, in bytes.
  // A row is made of runs of `words` words, at these offsets from its start. In a convolution they are the window's
  // lines.
  std::span<const ptrdiff_t> runs;
  ptrdiff_t words;
  const std::byte* panel;
  ptrdiff_t columns;
  std::byte* out;
  ptrdiff_t out_stride;  // In bytes.
  Clamp clamp;
  ByteResult result;
};

// Leaves the sums of the rows that start at `starts` in `tile`.
using TileLoop = void (*)(const PanelProduct&, const ptrdiff_t* starts, std::byte* tile);
// Only in WASM, and null where the engine lacks relaxed SIMD. See wasm/relaxed.
TileLoop fused_tile_loop(int rows, int vectors);

enum class WindowKind : uint8_t { FloatSum, SignedSum, UnsignedSum, FloatMax, SignedMax, UnsignedMax, FloatMean };

// Neighbouring pixels of a depthwise convolution or a pool.
struct WindowRun {
  std::span<const std::byte* const> taps;  // The pixel under each, for the first result.
  ptrdiff_t pixels, step;                  // From one result to the next, each tap moves `step` bytes on.
  ptrdiff_t channels;
  const std::byte* panel;  // As for a product, and as wide as the channels in whole vectors. Null for a pool.
  std::byte* out;
  Clamp clamp;
  ByteResult result;
};

enum class PairKind : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Max,
  Min,
  SquaredDifference,
  Prelu,
  ByteAdd,
  ByteMultiply
};

struct BytePairing {
  std::array<ByteForm, 2> forms;
  std::array<FixedFactor, 2> factors;  // For a sum. Each term is first shifted left by kSumHeadroom.
  bool subtracts = false;
  FixedFactor factor;
  ByteResult result;
};
constexpr int kSumHeadroom = 20;

// Rows of a binary operator. The result is contiguous, and may be one of the operands.
struct PairRows {
  struct Side {
    const std::byte* data;
    ptrdiff_t row_stride;  // In bytes.
    bool repeats;          // Each row has one element.
  };
  std::array<Side, 2> sides;
  ptrdiff_t rows, length;
  std::byte* out;
  Clamp clamp;
  const BytePairing* bytes;
};

// `from` and `to` may be the same array.
using MapLoop = void (*)(const float* from, float* to, ptrdiff_t count);
enum class MapKind : uint8_t { Exp, Tanh, Logistic, Erf, Gelu, TanhGelu, HardSwish, Sqrt, Rsqrt, Square };

struct Loops {
  std::string_view name;
  ptrdiff_t lanes;        // Words in a vector.
  ptrdiff_t panel_width;  // In words. A matrix's last panel has as few whole vectors as its columns need.
  ptrdiff_t tile_rows;    // A product is fastest on a multiple of so many rows.
  bool has_byte_products;

  void (*multiply_panel)(Words, const PanelProduct&);
  // Adds the products of `row` with `count` rows of a matrix to `out`.
  void (*add_dot_products)(const float* row, const float* matrix, ptrdiff_t depth, ptrdiff_t count, float* out);
  void (*slide)(WindowKind, const WindowRun&);
  void (*pair_up)(PairKind, const PairRows&);

  MapLoop (*map)(MapKind);
  void (*clamp)(const float* from, float* to, ptrdiff_t count, Clamp);
  float (*sum)(const float* values, ptrdiff_t count);
  float (*largest)(const float* values, ptrdiff_t count);
  void (*softmax)(const float* from, float* to, ptrdiff_t count, float beta);
  // The sums of the columns of [rows, columns], whose rows lie `stride` elements apart.
  void (*sum_columns)(const float* from, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t stride, float* to);
  void (*sum_byte_columns)(const std::byte* from, ByteForm, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t stride,
                           int32_t* to);

  void (*quantize)(const float* from, std::byte* to, ptrdiff_t count, float scale, ByteForm);
  void (*dequantize)(const std::byte* from, float* to, ptrdiff_t count, float scale, ByteForm);
  // Less the zero point.
  void (*widen)(const std::byte* from, int16_t* to, ptrdiff_t count, ByteForm);
  // Signed values go up by 128.
  void (*make_unsigned)(const std::byte* from, std::byte* to, ptrdiff_t count, ByteForm);
  void (*look_up)(const std::byte* from, std::byte* to, ptrdiff_t count, const std::byte* table);
};

// Those that this processor can run, the best first.
const std::vector<const Loops*>& available_loops();
// Those that every processor runs. They round alike natively and in WASM.
inline const Loops& portable_loops() { return *available_loops().back(); }
// The best, unless this thread is within a UsingLoops.
const Loops& loops();

// What has been packed for some loops must not be given to others.
class UsingLoops {
 public:
  explicit UsingLoops(const Loops& chosen);
  UsingLoops(const UsingLoops&) = delete;
  UsingLoops& operator=(const UsingLoops&) = delete;
  ~UsingLoops();

 private:
  const Loops* before_;
};

}  // namespace circlet
