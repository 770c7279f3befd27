#include "kernels/fourier.h"

#include <vector>

#include "kernels/eigen.h"
// After Eigen's settings.
#include <unsupported/Eigen/FFT>

namespace circlet {

void fourier_transform(std::complex<double>* values, ptrdiff_t outer, ptrdiff_t length, ptrdiff_t inner) {
  if (length < 2) return;
  Eigen::FFT<double> transform;
  std::vector<std::complex<double>> signal(length);
  std::vector<std::complex<double>> spectrum(length);
  for (ptrdiff_t line = 0; line < outer * inner; ++line) {
    std::complex<double>* first = values + line / inner * length * inner + line % inner;
    for (ptrdiff_t i = 0; i < length; ++i) signal[i] = first[i * inner];
    transform.fwd(spectrum.data(), signal.data(), length);
    for (ptrdiff_t i = 0; i < length; ++i) first[i * inner] = spectrum[i];
  }
}

}  // namespace circlet
