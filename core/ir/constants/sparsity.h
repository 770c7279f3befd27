// TFLite's sparse encoding of a constant.
#pragma once

#include <cstdint>
#include <vector>

namespace circlet {

struct Sparsity {
  // One for each entry of traversal_order.
  struct Level {
    bool compressed = false;
    int32_t dense_size = 0;
    std::vector<int32_t> segments, indices;
    // The bytes of one stored segment and index.
    uint8_t segment_width = 4, index_width = 4;
  };

  std::vector<int32_t> traversal_order, block_map;
  std::vector<Level> levels;
};

}  // namespace circlet
