// Matrix products. A *tile* of the result, a few rows by a panel's width, stays in registers for the whole depth. Each
// step spreads one word of each row over a vector, and multiplies it with a row of the panel.
HWY_BEFORE_NAMESPACE();
namespace circlet::HWY_NAMESPACE {

// As many sums as leave registers for the operands. There are 32 with AVX-512, and otherwise 16, of which a WASM engine
// keeps some for itself.
constexpr ptrdiff_t kPanelVectors = kWordLanes == 16 ? 4 : 2;
constexpr ptrdiff_t kTileRows = kWordLanes == 4 ? 4 : 6;
constexpr bool kHasByteProducts = HWY_TARGET == HWY_AVX3_DL;

template <Words kWords>
using WordTag = std::conditional_t<kWords == Words::Floats, FloatTag, IntTag>;

template <Words kWords, class Vector>
HWY_INLINE Vector add_products(Vector left, Vector right, Vector sum) {
#ifdef __wasm_relaxed_simd__
  if constexpr (kWords == Words::Floats) return Vector{wasm_f32x4_relaxed_madd(left.raw, right.raw, sum.raw)};
#endif
  if constexpr (kWords == Words::Floats) return hn::MulAdd(left, right, sum);
  if constexpr (kWords == Words::Shorts) return add_short_products(left, right, sum);
  if constexpr (kWords == Words::Bytes) {
    return hn::SumOfMulQuadAccumulate(kInts, hn::BitCast(hn::Repartition<uint8_t, IntTag>(), left),
                                      hn::BitCast(hn::Repartition<int8_t, IntTag>(), right), sum);
  }
}

template <Words kWords, ptrdiff_t kRows, ptrdiff_t kVectors>
HWY_NOINLINE void sum_tile(const PanelProduct& task, const ptrdiff_t* starts, std::byte* tile) {
  using Word = hn::TFromD<WordTag<kWords>>;
  constexpr WordTag<kWords> kTag;
  constexpr ptrdiff_t kWidth = kVectors * kWordLanes;
  const auto* right = reinterpret_cast<const Word*>(task.panel);
  hn::Vec<WordTag<kWords>> sums[kRows][kVectors];
#pragma unroll
  for (ptrdiff_t i = 0; i < kRows * kVectors; ++i)
    sums[i / kVectors][i % kVectors] = read(kTag, right + i % kVectors * kWordLanes);
  right += (kWords == Words::Floats ? 1 : 3) * kWidth;
  const ptrdiff_t length = task.words * 4;
  for (const ptrdiff_t run : task.runs) {
    const std::byte* lefts[kRows];
#pragma unroll
    for (ptrdiff_t row = 0; row < kRows; ++row) lefts[row] = task.left + starts[row] + run;
#pragma clang loop unroll(disable)
    for (ptrdiff_t at = 0; at < length; at += 4, right += kWidth) {
      hn::Vec<WordTag<kWords>> weights[kVectors];
#pragma unroll
      for (ptrdiff_t j = 0; j < kVectors; ++j) weights[j] = read(kTag, right + j * kWordLanes);
#pragma unroll
      for (ptrdiff_t row = 0; row < kRows; ++row) {
        Word word;
        std::memcpy(&word, lefts[row] + at, sizeof word);
#pragma unroll
        for (ptrdiff_t j = 0; j < kVectors; ++j)
          sums[row][j] = add_products<kWords>(hn::Set(kTag, word), weights[j], sums[row][j]);
      }
    }
  }
#pragma unroll
  for (ptrdiff_t i = 0; i < kRows * kVectors; ++i) write(sums[i / kVectors][i % kVectors], tile + i * kWordLanes * 4);
}

template <Words kWords, ptrdiff_t kRows, ptrdiff_t kVectors = kPanelVectors>
TileLoop tile_loop(ptrdiff_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return tile_loop<kWords, kRows, kVectors - 1>(vectors);
  }
  return sum_tile<kWords, kRows, kVectors>;
}

inline ptrdiff_t vectors_of(const PanelProduct& task) { return (task.columns + kWordLanes - 1) / kWordLanes; }

template <Words kWords>
void multiply_tiles(const PanelProduct& given, TileLoop sum_rows, TileLoop sum_row) {
  const PanelProduct task = given;  // Which no store can change.
  const ptrdiff_t row_bytes = vectors_of(task) * kWordLanes * 4;
  const VectorClamp clamped(task.clamp);
  const ByteWriter store(task.result);
  HWY_ALIGN std::byte tile[kTileRows * kPanelVectors * kWordLanes * 4];
  for (ptrdiff_t first = 0; first < std::ssize(task.rows);) {
    const ptrdiff_t left_over = std::ssize(task.rows) - first;
    const ptrdiff_t rows = left_over > 2 ? std::min(left_over, kTileRows) : 1;
    if (rows == 1 || rows == kTileRows) {
      (rows == 1 ? sum_row : sum_rows)(given, &task.rows[first], tile);
    } else {
      // The last row is computed again and dropped.
      std::array<ptrdiff_t, kTileRows> starts;
      for (ptrdiff_t row = 0; row < kTileRows; ++row) starts[row] = task.rows[first + std::min(row, rows - 1)];
      sum_rows(given, starts.data(), tile);
    }
    std::byte* const out = task.out + first * task.out_stride;
    for_vectors(task.columns, [&](ptrdiff_t column, auto lanes) HWY_ATTR {
      const std::byte* sums = tile + column * 4;
      if constexpr (kWords == Words::Floats) {
        for (ptrdiff_t row = 0; row < rows; ++row)
          write(clamped(read(kFloats, sums + row * row_bytes)), out + row * task.out_stride + column * 4, lanes);
      } else {
        const IntVector fraction = read(kInts, task.panel + row_bytes + column * 4);
        const IntVector shift = read(kInts, task.panel + 2 * row_bytes + column * 4);
        for (ptrdiff_t row = 0; row < rows; ++row) {
          store(rescaled(read(kInts, sums + row * row_bytes), fraction, shift, task.result.rounds_away),
                out + row * task.out_stride + column, lanes);
        }
      }
    });
    first += rows;
  }
}

template <Words kWords>
void multiply_words(const PanelProduct& task) {
  multiply_tiles<kWords>(task, tile_loop<kWords, kTileRows>(vectors_of(task)), tile_loop<kWords, 1>(vectors_of(task)));
}

inline void multiply_panel(Words words, const PanelProduct& task) {
  if (words == Words::Floats) multiply_words<Words::Floats>(task);
  if (words == Words::Shorts) multiply_words<Words::Shorts>(task);
  if constexpr (kHasByteProducts) {
    if (words == Words::Bytes) multiply_words<Words::Bytes>(task);
  }
}

// Four at a time, for the latency of the sums. Past the end, the last is computed again and dropped.
inline void add_dot_products(const float* row, const float* matrix, ptrdiff_t depth, ptrdiff_t count, float* out) {
  constexpr ptrdiff_t kTogether = 4;
  for (ptrdiff_t first = 0; first < count; first += kTogether) {
    FloatVector sums[kTogether];
    const float* others[kTogether];
    for (ptrdiff_t j = 0; j < kTogether; ++j) {
      sums[j] = all(0);
      others[j] = matrix + std::min(first + j, count - 1) * depth;
    }
    for_vectors(depth, [&](ptrdiff_t i, auto lanes) HWY_ATTR {
      const FloatVector x = read(kFloats, row + i, lanes);
#pragma unroll
      for (ptrdiff_t j = 0; j < kTogether; ++j) sums[j] = hn::MulAdd(x, read(kFloats, others[j] + i, lanes), sums[j]);
    });
#pragma unroll
    for (ptrdiff_t j = 0; j < kTogether; ++j) {
      if (first + j < count) out[first + j] += hn::ReduceSum(kFloats, sums[j]);
    }
  }
}

}  // namespace circlet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
