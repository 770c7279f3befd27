#include "verify/ports.h"

#include "edit/edit.h"

namespace circlet {
namespace {

// Each axis on which both have a number counts for or against.
int likeness(const Shape& a, const Shape& b) {
  int score = 0;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis].is_constant() && b[axis].is_constant()) score += a[axis] == b[axis] ? 1 : -1;
  }
  return score;
}

// The sizes usually tell. Where they fit both ways, as in [1, 3, 3, 3], the first layer does.
bool has_moved_channels_last(Value original, Value input) {
  const Permutation order = channels_last(original.rank());
  if (order.empty()) return false;
  const int in_place = likeness(original.shape(), input.shape());
  const int moved = likeness(permuted(original.shape(), order), input.shape());
  if (moved != in_place) return moved > in_place;
  return original.rank() == 4 && channel_axis(original) == 1 && channel_axis(input) == 3;
}

}  // namespace

std::vector<std::string> signature_names(const Model& model, Side side) {
  std::vector<std::string> names = port_names(model, side);
  const auto signature = std::ranges::find(model.signatures, &model.main(), &Signature::graph);
  if (signature == model.signatures.end()) return names;
  for (const auto& [key, position] : side == Side::Input ? signature->inputs : signature->outputs)
    names.at(position) = key;
  return names;
}

PortPairing pair_ports(const Model& source, const Model& candidate, Side side, const InterfaceChanges& changes) {
  std::array theirs{port_names(source, side), signature_names(source, side)};
  for (size_t position = 0; position < theirs[0].size(); ++position) {
    if (const auto* renamed = change_to<InterfaceChange::Renamed>(changes, side, position))
      theirs[0][position] = theirs[1][position] = renamed->to;
  }
  const std::array ours{port_names(candidate, side), signature_names(candidate, side)};
  PortPairing pairing{.source_positions = std::vector<std::optional<size_t>>(ours[0].size())};
  std::set<size_t> free;
  for (size_t position = 0; position < theirs[0].size(); ++position) free.insert(position);
  for (const std::vector<std::string>& source_names : theirs) {
    for (const std::vector<std::string>& names : ours) {
      for (size_t i = 0; i < names.size(); ++i) {
        if (pairing.source_positions[i]) continue;
        const auto match =
            std::ranges::find_if(free, [&](size_t position) { return source_names[position] == names[i]; });
        if (match != free.end()) pairing.source_positions[i] = free.extract(match).value();
      }
    }
  }

  std::vector<size_t> renamed;
  for (size_t i = 0; i < ours[0].size(); ++i) {
    if (pairing.source_positions[i]) continue;
    if (side == Side::Input || !std::ranges::contains(source.source_tensors, ours[0][i], &SourceTensor::name))
      renamed.push_back(i);
  }
  if (renamed.size() != free.size()) return pairing;
  for (const size_t i : renamed) {
    const size_t position = free.extract(free.begin()).value();
    pairing.source_positions[i] = position;
    pairing.assumptions.push_back(cat("The ", side, " '", ours[0][i], "' is taken for the source's '",
                                      theirs[0][position], "', by its position."));
  }
  return pairing;
}

Permutation channels_last(int64_t rank) {
  if (rank < 3 || rank > 5) return {};
  Permutation order = identity_permutation(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

std::optional<Permutation> recorded_order(const InterfaceChanges& changes, Side side, size_t position) {
  std::optional<Permutation> order;
  for (const InterfaceChange& change : changes) {
    const auto* transposed = std::get_if<InterfaceChange::Transposed>(&change.what);
    if (transposed && change.side == side && change.position == position)
      order = order ? compose(*order, transposed->order) : transposed->order;
  }
  return order;
}

FileInterface interface_of_file(const Model& source, const Model& file, const InterfaceChanges& recorded) {
  FileInterface found;
  const PortPairing pairing = pair_ports(source, file, Side::Input, recorded);
  for (size_t i = 0; i < pairing.source_positions.size(); ++i) {
    const std::optional<size_t> position = pairing.source_positions[i];
    if (!position) continue;
    const Value original = source.main().inputs()[*position];
    const Value input = file.main().inputs()[i];
    if (!input.has_rank() || (original.has_rank() && original.rank() != input.rank())) continue;

    std::optional<Permutation> order = recorded_order(recorded, Side::Input, *position);
    if (!order && original.has_rank() && has_moved_channels_last(original, input)) {
      order = channels_last(input.rank());
      found.layouts.push_back({Side::Input, *position, InterfaceChange::Transposed{*order}});
      found.assumptions.push_back(cat("The input '", original.name(), "' has its channels last in the file."));
    }
    const Shape shape = order ? permuted(input.shape(), inverse(*order)) : input.shape();
    RequestedShape request{original.name()};
    bool fixes_a_size = false;
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      const bool is_declared = original.has_rank() && original.size(axis).is_constant();
      const int64_t declared = is_declared ? original.size(axis).value() : -1;
      request.sizes.push_back({.size = shape[axis].is_constant() ? shape[axis].value() : declared});
      fixes_a_size |= request.sizes.back().size != declared;
    }
    if (fixes_a_size) found.shapes.push_back(std::move(request));
  }
  return found;
}

}  // namespace circlet
