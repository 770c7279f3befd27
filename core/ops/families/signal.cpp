// The Fourier transform of real signals.
#include "kernels/fourier.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

void rfft_shape(ShapeCall& op) {
  op.set_dtype(DType::COMPLEX64);
  Shape shape = op.shape_from_rank(0, 2);
  const Shape lengths = op.sizes(1, 2);
  for (const Size& length : lengths) op.conditions.at_least(length, 1, "the length of the transform");
  shape[shape.size() - 2] = lengths[0];
  shape.back() = floor_div(lengths[1], 2) + 1;
  op.set_shape(shape);
}

// The input is cut or padded to the transform's lengths.
Arrays real_spectrum(const KernelCall& op) {
  const Array signals = op.floats(0);
  const auto [count, given_rows, given_columns] = Around(signals.dims(), -2);
  const auto [rows, columns] = std::pair<ptrdiff_t, ptrdiff_t>(op.integers(1)[0], op.integers(1)[1]);
  Array result = op.allocate(DType::COMPLEX64);
  auto* to = reinterpret_cast<std::complex<float>*>(result.bytes().data());
  Array plane(DType::COMPLEX128, {rows, columns});
  auto* values = reinterpret_cast<std::complex<double>*>(plane.bytes().data());
  for (ptrdiff_t i = 0; i < count; ++i) {
    std::fill_n(values, plane.count(), 0);
    for (ptrdiff_t row = 0; row < std::min(rows, given_rows); ++row) {
      std::copy_n(signals.data<float>() + (i * given_rows + row) * given_columns, std::min(columns, given_columns),
                  values + row * columns);
    }
    fourier_transform(values, /*outer=*/rows, /*length=*/columns, /*inner=*/1);
    fourier_transform(values, /*outer=*/1, /*length=*/rows, /*inner=*/columns);
    for (ptrdiff_t row = 0; row < rows; ++row) to = std::copy_n(values + row * columns, columns / 2 + 1, to);
  }
  return result;
}

bool is_real_to_complex(const KernelCall& op) {
  return op.input().dtype() == DType::FLOAT32 && op.results[0].dtype == DType::COMPLEX64;
}

const Family kSignalFamily{
    {.op = Op::RFFT2D, .shape = rfft_shape, .evaluator = {.compute = real_spectrum, .accepts = is_real_to_complex}},
};

}  // namespace
}  // namespace circlet::ops
