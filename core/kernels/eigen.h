// Eigen, without streams or large blocks on the stack. It is slow to compile, so few files include it.
#pragma once

#define EIGEN_NO_IO
#define EIGEN_STACK_ALLOCATION_LIMIT 4096

#include <Eigen/Core>
