// Eigen, for its 16-bit floats. It is slow to compile, so few files include it.
#pragma once

#define EIGEN_NO_IO

#include <Eigen/Core>
