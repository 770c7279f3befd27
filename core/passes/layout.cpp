#include "passes/layout.h"

#include <algorithm>
#include <bit>

#include "passes/permute.h"

namespace circlet::passes {
namespace {

constexpr std::string_view kName = "convert_nchw_to_nhwc";

// The number of transposes counts most, and then their size. One that keeps the elements in order becomes a RESHAPE.
int64_t transpose_cost(const Shape& shape, const Permutation& order) {
  constexpr int64_t kReshape = 100;
  constexpr int64_t kTranspose = 1000;
  constexpr uint64_t kTypicalOpenSize = 32;
  if (is_identity(order)) return 0;
  if (!moves_data(shape, order)) return kReshape;
  int64_t cost = kTranspose;
  for (const Size& size : shape) cost += std::bit_width(size.is_constant() ? size.value() : kTypicalOpenSize);
  return cost;
}

// A value as a transpose of one that no TRANSPOSE makes.
struct View {
  Value base;
  Permutation order;
};

View view_of(Value value) {
  const Node* node = maker(value);
  const auto order = permutation_of(node);
  return order ? View{node->input(0), *order} : View{value, identity_permutation(value.rank())};
}

// A tensor is made in one order of its axes and read in some. Each other order that is read costs a TRANSPOSE.
struct Demand {
  Permutation made;
  std::map<Permutation, int64_t> readers;

  void count_readers(Value value, const Permutation& order) {
    // A SHAPE can read any order.
    const auto reads_elements = [](const Use& use) { return use.node->op != Op::SHAPE && !permutation_of(use.node); };
    readers[order] += std::ranges::count_if(value.uses(), reads_elements) + value.tensor().output_uses;
  }

  int64_t cost(const Shape& shape) const {
    int64_t total = 0;
    for (const auto& [order, count] : readers) {
      if (count > 0) total += transpose_cost(permuted(shape, made), compose(inverse(made), order));
    }
    return total;
  }
};

// The orders that have been proposed to each node in this round. Trying each once keeps a round linear.
using Proposals = std::map<const Node*, std::vector<Permutation>>;

class Region {
 public:
  Region(Value seed, const Permutation& order, Proposals& proposals) {
    for (frontier_.push_back({seed, order}); !frontier_.empty();) {
      const View next = std::move(frontier_.back());
      frontier_.pop_back();
      spread(next.base, next.order, proposals);
    }
    std::ranges::sort(members_, {},
                      [](const Member& member) { return std::pair(member.node->position, member.node->id()); });
  }

  // Chooses the nodes to rewrite, and returns whether that saves anything.
  bool choose() {
    int64_t change = 0;
    for (Member& member : members_) change += toggle(member);
    const auto peel = [&](Member& member) {
      if (!member.is_chosen) return;
      const int64_t step = toggle(member);
      change += step <= 0 ? step : step + toggle(member);
    };
    std::for_each(members_.rbegin(), members_.rend(), peel);
    std::ranges::for_each(members_, peel);
    return change < 0;
  }

  void rewrite(Rewriter& rewriter) const {
    for (const Member& member : members_) {
      if (!member.is_chosen || member.node->is_erased()) continue;
      rewriter.apply(*member.node, kName, [&](const Node& node) { return permuted_results(node, member.passage); });
    }
  }

 private:
  struct Member {
    Node* node;
    Passage passage;
    bool is_chosen = false;
  };

  // Offers `value`, transposed by `order`, to the nodes that make and read it.
  void spread(Value value, const Permutation& order, Proposals& proposals) {
    if (is_identity(order) || value.constant() || !reached_.insert(value).second) return;
    if (Node* producer = value.producer(); producer && !joined_.contains(producer)) {
      join(*producer, passage_from_results(*producer, order), proposals);
    }
    for (const Use use : value.uses()) {
      if (joined_.contains(use.node)) continue;
      const auto passage = passage_from_inputs(*use.node, order);
      if (passage && std::ranges::contains(passage->data, use.index)) join(*use.node, passage, proposals);
    }
  }

  void join(Node& node, const std::optional<Passage>& passage, Proposals& proposals) {
    constexpr size_t kMostProposals = 6;
    if (!passage) return;
    std::vector<Permutation>& earlier = proposals[&node];
    if (earlier.size() == kMostProposals || std::ranges::contains(earlier, passage->in)) return;
    earlier.push_back(passage->in);
    joined_.insert(&node);
    members_.push_back({&node, *passage});
    for (const Value result : node.outputs()) frontier_.push_back({result, passage->out});
    for (const uint32_t i : passage->data) {
      if (node.input(i).rank() == std::ssize(passage->in)) frontier_.push_back({node.input(i), passage->in});
    }
  }

  Demand& demand_on(Value base) {
    const auto [entry, is_first] = demands_.try_emplace(base);
    Demand& demand = entry->second;
    if (!is_first) return demand;
    demand.made = identity_permutation(base.rank());
    demand.count_readers(base, demand.made);
    for (const Use use : base.uses()) {
      if (const auto order = permutation_of(use.node)) demand.count_readers(use.node->output(), *order);
    }
    return demand;
  }

  // Moves a node to the other layout, on paper, and returns how the cost changes.
  int64_t toggle(Member& member) {
    member.is_chosen = !member.is_chosen;
    const int64_t sign = member.is_chosen ? 1 : -1;
    const Passage& passage = member.passage;
    int64_t change = 0;
    for (const uint32_t i : passage.data) {
      const Value input = member.node->input(i);
      if (input.constant()) continue;
      if (input.rank() < std::ssize(passage.in)) {
        Shape shape = input.shape();
        shape.insert(shape.begin(), passage.in.size() - shape.size(), 1);
        change += sign * transpose_cost(shape, passage.in);
        continue;
      }
      const View view = view_of(input);
      Demand& demand = demand_on(view.base);
      change -= demand.cost(view.base.shape());
      demand.readers[view.order] -= sign;
      demand.readers[compose(view.order, passage.in)] += sign;
      change += demand.cost(view.base.shape());
    }
    for (const Value result : member.node->outputs()) {
      Demand& demand = demand_on(result);
      change -= demand.cost(result.shape());
      demand.made = member.is_chosen ? passage.out : identity_permutation(result.rank());
      change += demand.cost(result.shape());
    }
    return change;
  }

  std::vector<View> frontier_;
  std::set<Value> reached_;
  std::set<const Node*> joined_;
  std::vector<Member> members_;
  std::map<Value, Demand> demands_;
};

// Other converters write a change of layout that moves no elements as a RESHAPE. As a TRANSPOSE it can cancel.
Rewrite reshape_as_transpose(const Node& node) {
  const Value x = node.input(0);
  if (!is_reshaping(&node) || x.rank() != 4 || !is_plain(x.dtype()) || x.type().is_per_axis()) return no_match;
  for (const Permutation& order : {Permutation{0, 2, 3, 1}, Permutation{0, 3, 1, 2}}) {
    if (permuted(x.shape(), order) == node.output().shape() && !moves_data(x.shape(), order))
      return transpose(x, order);
  }
  return no_match;
}

bool improve_once(Rewriter& rewriter, RuleIndex& tidy, size_t most_nodes) {
  Proposals proposals;
  bool improved = false;
  // The transposes that a rewrite leaves are tried in the same round, so that a chain of regions takes only one.
  const std::deque<Node>& nodes = rewriter.graph().all_nodes();
  for (size_t id = 0; id < std::min(nodes.size(), most_nodes); ++id) {
    const Node* node = &nodes[id];
    for (const bool upstream : {false, true}) {
      const auto order = node->is_erased() ? std::nullopt : permutation_of(node);
      if (!order) break;
      Region region(upstream ? node->input(0) : node->output(), upstream ? *order : inverse(*order), proposals);
      if (!region.choose()) continue;
      region.rewrite(rewriter);
      rewriter.settle(tidy);
      improved = true;
    }
  }
  return improved;
}

}  // namespace

void assign_layout(Rewriter& rewriter, const Selection& selection) {
  constexpr int kMostRounds = 8;
  constexpr size_t kMostGrowth = 16;
  for (Node* node : rewriter.graph().schedule()) {
    if (node->op == Op::RESHAPE && !node->is_erased()) rewriter.apply(*node, kName, reshape_as_transpose);
  }
  RuleIndex tidy =
      selection.named({"remove_redundant_transpose", "common_subexpression_elimination", "fold_transpose"});
  rewriter.run(tidy);
  const size_t most_nodes = kMostGrowth * (rewriter.graph().all_nodes().size() + 100);
  for (int round = 0; round < kMostRounds && improve_once(rewriter, tidy, most_nodes);) ++round;
  RuleIndex finish = selection.named({"substitute_transpose_to_reshape", "remove_redundant_reshape"});
  rewriter.run(finish);
}

}  // namespace circlet::passes
