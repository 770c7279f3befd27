// The discrete Fourier transform.
#pragma once

#include <complex>
#include <cstddef>

namespace circlet {

// Transforms [outer, length, inner] along its middle axis, in place.
void fourier_transform(std::complex<double>* values, ptrdiff_t outer, ptrdiff_t length, ptrdiff_t inner);

}  // namespace circlet
