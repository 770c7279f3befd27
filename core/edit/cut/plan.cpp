#include "edit/cut/plan.h"

#include <algorithm>

namespace circlet::edits {
namespace {

constexpr size_t kNoProducer = SIZE_MAX;

std::vector<size_t> producers_in(const Outline& outline) {
  std::vector<size_t> producers(outline.names.size(), kNoProducer);
  for (size_t node = 0; node < outline.nodes.size(); ++node) {
    for (const TensorId tensor : outline.nodes[node].writes) producers[tensor] = node;
  }
  return producers;
}

bool any_in(const TensorSet& set, std::span<const TensorId> tensors) {
  return std::ranges::any_of(tensors, [&](TensorId tensor) { return set[tensor]; });
}

void add_once(std::vector<TensorId>& list, TensorId tensor) {
  if (!std::ranges::contains(list, tensor)) list.push_back(tensor);
}

// A cut, and how many nodes it keeps.
struct Offer {
  std::string_view option;
  std::vector<TensorId> tensors;
  int64_t nodes = 0;
};

constexpr size_t kMostOffered = 16;

// The outputs that do not follow the `avoided` tensors, and what those that do are computed from.
Offer offer_before(const Outline& outline, const TensorSet& avoided, const TensorSet& varies) {
  const TensorSet none(avoided.size());
  const Needs needed = needs_of(outline, outline.outputs, none);
  const TensorSet lost = downstream_of(outline, avoided, needed.nodes, none);
  const TensorSet inputs = set_of(outline, outline.inputs);
  Offer offer{.option = "--new-output"};
  for (const TensorId output : outline.outputs) {
    if (!lost[output]) add_once(offer.tensors, output);
  }
  for (size_t node = 0; node < outline.nodes.size() && offer.tensors.size() <= kMostOffered; ++node) {
    if (!needed.nodes[node] || !any_in(lost, outline.nodes[node].writes)) continue;
    for (const TensorId tensor : outline.nodes[node].reads) {
      if (varies[tensor] && !lost[tensor] && !inputs[tensor]) add_once(offer.tensors, tensor);
    }
  }
  offer.nodes = std::ranges::count(needs_of(outline, offer.tensors, none).nodes, true);
  return offer;
}

// The `avoided` tensors and those before them, as far as the rest reads them.
Offer offer_after(const Outline& outline, const TensorSet& avoided, const TensorSet& varies) {
  std::vector<TensorId> ends;
  for (TensorId tensor = 0; tensor < avoided.size(); ++tensor) {
    if (avoided[tensor]) ends.push_back(tensor);
  }
  TensorSet given = needs_of(outline, ends, TensorSet(avoided.size())).tensors;
  for (TensorId tensor = 0; tensor < given.size(); ++tensor)
    given[tensor] = given[tensor] && (varies[tensor] || avoided[tensor]);
  for (const TensorId input : outline.inputs) given[input] = true;
  if (any_in(given, outline.outputs)) return {};
  const Needs needed = needs_of(outline, outline.outputs, given);
  Offer offer{.option = "--new-input", .nodes = std::ranges::count(needed.nodes, true)};
  for (TensorId tensor = 0; tensor < given.size(); ++tensor) {
    if (given[tensor] && needed.tensors[tensor]) offer.tensors.push_back(tensor);
  }
  return offer;
}

}  // namespace

TensorSet set_of(const Outline& outline, std::span<const TensorId> tensors) {
  TensorSet set(outline.names.size());
  for (const TensorId tensor : tensors) set[tensor] = true;
  return set;
}

std::vector<std::string> names_of(const Outline& outline, std::span<const TensorId> tensors) {
  std::vector<std::string> names;
  for (const TensorId tensor : tensors) names.push_back(outline.names[tensor]);
  return names;
}

TensorId tensor_named(const Outline& outline, const std::string& name) {
  const std::vector<std::string>& names = outline.names;
  // A pasted name may have blanks around it.
  const std::string wanted(std::ranges::contains(names, name) ? name : trimmed(name));
  if (wanted.empty()) misuse("a cut needs the name of a tensor");
  const int64_t count = std::ranges::count(names, wanted);
  if (count == 1) return std::ranges::find(names, wanted) - names.begin();
  if (count > 1) fail("the model has ", count, " tensors called '", wanted, "', so that name cannot place a cut");
  for (const Outline::Node& node : outline.nodes) {
    if (node.title.ends_with(cat(" '", wanted, "'")) && !node.writes.empty())
      fail(node.title, " is a node, and a cut takes a tensor: it gives ", quoted_list(names_of(outline, node.writes)));
  }
  fail("the model has no such tensor as '", wanted, "'; did you mean ",
       quoted_list(nearest_words(wanted, names, 3), "or"), "?");
}

Needs needs_of(const Outline& outline, std::span<const TensorId> outputs, const TensorSet& given) {
  const std::vector<size_t> producers = producers_in(outline);
  Needs needs{std::vector<bool>(outline.nodes.size()), TensorSet(outline.names.size())};
  std::vector<size_t> pending;
  const auto need = [&](TensorId tensor) {
    needs.tensors[tensor] = true;
    if (!given[tensor] && producers[tensor] != kNoProducer) pending.push_back(producers[tensor]);
  };
  std::ranges::for_each(outputs, need);
  while (!pending.empty()) {
    const size_t node = pending.back();
    pending.pop_back();
    if (needs.nodes[node]) continue;
    needs.nodes[node] = true;
    std::ranges::for_each(outline.nodes[node].reads, need);
    pending.append_range(outline.nodes[node].companions);
  }
  return needs;
}

TensorSet downstream_of(const Outline& outline, const TensorSet& starts, const std::vector<bool>& nodes,
                        const TensorSet& given) {
  std::vector<std::vector<size_t>> readers(outline.names.size());
  for (size_t node = 0; node < outline.nodes.size(); ++node) {
    if (!nodes[node]) continue;
    for (const TensorId tensor : outline.nodes[node].reads) readers[tensor].push_back(node);
  }
  TensorSet reached = starts;
  std::vector<size_t> pending;
  for (TensorId tensor = 0; tensor < starts.size(); ++tensor) {
    if (starts[tensor]) pending.append_range(readers[tensor]);
  }
  while (!pending.empty()) {
    const Outline::Node& node = outline.nodes[pending.back()];
    pending.pop_back();
    for (const TensorId tensor : node.writes) {
      if (reached[tensor] || given[tensor]) continue;
      reached[tensor] = true;
      pending.append_range(readers[tensor]);
    }
  }
  return reached;
}

void require_sources(const Outline& outline, const Cut& cut) {
  const TensorSet inputs = set_of(outline, cut.inputs);
  TensorSet given = inputs;
  for (const auto& [tensor, data] : cut.constants) given[tensor] = true;
  const Needs needed = needs_of(outline, cut.outputs, given);
  std::vector<TensorId> missing;
  for (const TensorId input : outline.inputs) {
    if (needed.tensors[input] && !given[input]) missing.push_back(input);
  }
  if (missing.empty()) return;

  const TensorSet sourceless = downstream_of(outline, set_of(outline, missing), needed.nodes, given);
  const TensorSet fed = downstream_of(outline, inputs, needed.nodes, given);
  std::vector<std::string> gaps;
  for (size_t node = 0; node < outline.nodes.size(); ++node) {
    if (!needed.nodes[node] || !any_in(fed, outline.nodes[node].reads)) continue;
    for (const TensorId tensor : outline.nodes[node].reads) {
      if (sourceless[tensor] && !fed[tensor])
        gaps.push_back(cat("'", outline.names[tensor], "', which ", outline.nodes[node].title, " reads"));
    }
  }
  for (const TensorId output : cut.outputs) {
    if (sourceless[output] && !fed[output]) gaps.push_back(cat("the output '", outline.names[output], "'"));
  }
  constexpr size_t kMostGaps = 8;
  if (gaps.size() > kMostGaps) {
    gaps[kMostGaps] = cat("and ", gaps.size() - kMostGaps, " more");
    gaps.resize(kMostGaps + 1);
  }
  fail("the cut leaves these without a source:\n  ", join(gaps, "\n  "),
       "\n--new-input lists all inputs of the result.",
       " Add those tensors to it, or what they come from: ", quoted_list(names_of(outline, missing)));
}

std::string cut_that_avoids(const Outline& outline, const std::set<std::string>& results) {
  TensorSet avoided(outline.names.size());
  for (TensorId tensor = 0; tensor < avoided.size(); ++tensor)
    avoided[tensor] = results.contains(outline.names[tensor]);
  const TensorSet varies = downstream_of(outline, set_of(outline, outline.inputs),
                                         std::vector<bool>(outline.nodes.size(), true), TensorSet(avoided.size()));
  Offer best;
  for (const Offer& offer : {offer_before(outline, avoided, varies), offer_after(outline, avoided, varies)}) {
    if (offer.nodes > best.nodes && offer.tensors.size() <= kMostOffered) best = offer;
  }
  std::vector<std::string> words;
  for (const std::string& name : names_of(outline, best.tensors))
    words.push_back(cat(best.option, name.starts_with('-') ? "=" : " ", shell_word(name)));
  return join(words, " ");
}

}  // namespace circlet::edits
