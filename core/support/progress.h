#pragma once

#include <cstddef>
#include <functional>

namespace circlet {

// Is told how far a long task has come. It may be empty.
using Progress = std::function<void(size_t done, size_t total)>;

}  // namespace circlet
