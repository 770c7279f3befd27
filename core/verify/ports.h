// Which input or output of the candidate stands for which of the source's, and in what form.
#pragma once

#include "formats/shape_request.h"
#include "ir/model.h"

namespace circlet {

// What a runtime calls the ports: their names in the main graph's signature, or else their own.
std::vector<std::string> signature_names(const Model& model, Side side);

struct PortPairing {
  std::vector<std::optional<size_t>> source_positions;  // For each port of the candidate.
  std::vector<std::string> assumptions;
};

// By name, with the renames among `changes`, then by the signatures' names. Ports that another tool has named anew go
// by their order, if as many are left on both sides. An output that bears the name of an inner tensor of the source
// stays unpaired.
PortPairing pair_ports(const Model& source, const Model& candidate, Side side, const InterfaceChanges& changes);

// (0, 2, 3, 1) for rank 4. Empty for a rank that has no such layout.
Permutation channels_last(int64_t rank);

// What a file's inputs tell of how it was made.
struct FileInterface {
  InterfaceChanges layouts;            // Of the inputs that have their channels last, unlike the source's.
  std::vector<RequestedShape> shapes;  // For the source's inputs, if the file fixes a size that they lack.
  std::vector<std::string> assumptions;
};

// `recorded` are the changes that the user has named.
FileInterface interface_of_file(const Model& source, const Model& file, const InterfaceChanges& recorded);

// The order of the port's axes, if it is recorded as transposed.
std::optional<Permutation> recorded_order(const InterfaceChanges& changes, Side side, size_t position);

}  // namespace circlet
