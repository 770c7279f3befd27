// Provenance: what a tensor or a node of the graph stands for in the source file.
//
// ONNX's Conv -> BatchNormalization -> Relu ends as one CONV_2D in NHWC. That node computes all three source nodes, of
// which the Conv is the main one. Its result holds the Relu's output, with the axes in the order (0, 2, 3, 1).
#pragma once

#include <optional>
#include <string>

#include "kernels/dims.h"

namespace circlet {

struct TensorOrigin {
  std::string name;        // The source's name for the tensor. Empty if the source has no such tensor.
  Permutation axis_order;  // The tensor is the source's, transposed by this. Empty if the axes are in place.

  explicit operator bool() const { return !name.empty(); }
  // The origin of this tensor after a TRANSPOSE.
  TensorOrigin transposed(const Permutation& permutation) const;
};

// Indices into Model::source_nodes.
struct NodeOrigin {
  std::optional<uint32_t> main;
  std::vector<uint32_t> all;  // Sorted, and with `main` among them.

  static NodeOrigin of(uint32_t source_node) { return {source_node, {source_node}}; }
  // The node computes these source nodes too. Its main one stays.
  void add(std::span<const uint32_t> source_nodes);
};

// A file has only a tensor's name to keep its origin in: `N/transposed_0231` holds N in that order.
std::string to_stored_name(const TensorOrigin& origin);
TensorOrigin from_stored_name(std::string_view name);

}  // namespace circlet
