// Layout assignment. Lowering ONNX leaves each convolution between two transposes:
//
//   CONV_2D -> TRANSPOSE to NCHW -> RELU -> TRANSPOSE to NHWC -> CONV_2D
//
// If the RELU works in NHWC, both go. To find such cases, in any graph and for any order of the axes:
//
//   1. Grow. Start at a TRANSPOSE, and collect the connected nodes that could work in the order on its other side.
//      That is a region.
//   2. Choose. Suppose that the whole region changes its layout. Then take back each node whose change saves nothing.
//   3. Rewrite, if fewer transposes are left than before. Each chosen node is put between new transposes, and the
//      ordinary rules cancel them against their neighbours.
//
// Every rewrite lowers the cost, so this ends.
#include <algorithm>
#include <ranges>

#include "passes/layout.h"
#include "passes/layout/cost.h"

namespace circlet::passes {
namespace {

// The input orders that each node has been tried in during this round, by its id. Trying each only once keeps a round
// linear.
using TriedOrders = std::map<uint32_t, std::vector<Permutation>>;

struct Member {
  Node* node;  // Valid until the first member is rewritten.
  uint32_t id;
  LayoutChange change;
};

class RegionGrower {
 public:
  RegionGrower(TriedOrders& tried, int64_t highest_rank) : tried_(tried), highest_rank_(highest_rank) {}

  // The nodes that could change their layout along with `seed`, in the order in which they run.
  std::vector<Member> grow(Value seed, const Permutation& order) && {
    frontier_.push_back({seed, order});
    while (!frontier_.empty()) {
      const Transposition next = std::move(frontier_.back());
      frontier_.pop_back();
      visit_neighbours(next);
    }
    std::ranges::sort(members_, {}, [](const Member& each) { return std::pair(each.node->position, each.id); });
    return std::move(members_);
  }

 private:
  struct Transposition {
    Value tensor;
    Permutation order;
  };

  void visit_neighbours(const Transposition& at) {
    if (is_identity(at.order) || at.tensor.constant() || !visited_.insert(at.tensor).second) return;
    if (Node* producer = at.tensor.producer(); producer && !joined_.contains(producer)) {
      if (const auto change = change_for_results(*producer, at.order)) add(*producer, *change);
    }
    for (const Use use : at.tensor.uses()) {
      if (joined_.contains(use.node)) continue;
      const auto change = change_for_inputs(*use.node, at.order);
      if (change && std::ranges::contains(change->transposed_inputs, use.index)) add(*use.node, *change);
    }
  }

  void add(Node& node, const LayoutChange& change) {
    constexpr size_t kMostTries = 6;
    if (!has_rank_within(node, highest_rank_)) return;
    std::vector<Permutation>& tried = tried_[node.id()];
    if (tried.size() == kMostTries || std::ranges::contains(tried, change.input_order)) return;
    tried.push_back(change.input_order);
    joined_.insert(&node);
    members_.push_back({&node, node.id(), change});
    for (const Value result : node.outputs()) frontier_.push_back({result, change.result_order});
    for (const uint32_t index : change.transposed_inputs) {
      const Value input = node.input(index);
      if (input.rank() == std::ssize(change.input_order)) frontier_.push_back({input, change.input_order});
    }
  }

  TriedOrders& tried_;
  int64_t highest_rank_;
  std::vector<Transposition> frontier_;
  std::set<Value> visited_;
  std::set<const Node*> joined_;
  std::vector<Member> members_;
};

// The members whose change of layout pays. Empty if the region as a whole saves nothing.
std::vector<Member> worth_changing(std::vector<Member> members) {
  TransposeCosts costs;
  int64_t total_rise = 0;
  for (const Member& member : members) total_rise += costs.change(*member.node, member.change);

  std::set<const Node*> taken_back;
  const auto take_back_unless_it_pays = [&](const Member& member) {
    if (taken_back.contains(member.node)) return;
    const int64_t rise = costs.change_back(*member.node, member.change);
    if (rise > 0) {
      costs.change(*member.node, member.change);
      return;
    }
    total_rise += rise;
    taken_back.insert(member.node);
  };
  // Only nodes at the region's edge can go for free, so work inwards from each end.
  std::ranges::for_each(std::views::reverse(members), take_back_unless_it_pays);
  std::ranges::for_each(members, take_back_unless_it_pays);

  if (total_rise >= 0) return {};
  std::erase_if(members, [&](const Member& member) { return taken_back.contains(member.node); });
  return members;
}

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

class LayoutAssigner {
 public:
  LayoutAssigner(Rewriter& rewriter, const Selection& selection)
      : rewriter_(rewriter),
        highest_rank_(selection.request().target.highest_layout_rank),
        clean_up_(selection.helpers(kLayoutRule,
                                    {kRuleThatLayoutNeeds, "common_subexpression_elimination", "fold_transpose"})) {}

  void run() {
    constexpr int kMostRounds = 8;
    constexpr size_t kMostGrowth = 16;
    rewriter_.run(clean_up_);
    const size_t most_nodes = kMostGrowth * (rewriter_.graph().all_nodes().size() + 100);
    for (int round = 0; round < kMostRounds; ++round) {
      if (!try_every_transpose(most_nodes)) break;
    }
  }

 private:
  // Returns whether anything changed.
  bool try_every_transpose(size_t most_nodes) {
    TriedOrders tried;
    bool changed = false;
    // The list grows: the transposes that a rewrite leaves are tried in the same round.
    const auto nodes = rewriter_.graph().all_nodes();
    for (size_t id = 0; id < std::min(nodes.size(), most_nodes); ++id) {
      const auto order = nodes[id].is_erased() ? std::nullopt : permutation_of(&nodes[id]);
      if (!order) continue;
      // Either the nodes after it keep its input's order, or those before it take its result's.
      changed |= try_region(nodes[id].output(), inverse(*order), tried);
      if (!nodes[id].is_erased()) changed |= try_region(nodes[id].input(0), *order, tried);
    }
    return changed;
  }

  bool try_region(Value seed, const Permutation& order, TriedOrders& tried) {
    const std::vector<Member> members = worth_changing(RegionGrower(tried, highest_rank_).grow(seed, order));
    if (members.empty()) return false;
    for (const Member& member : members) {
      Node& node = rewriter_.graph().all_nodes()[member.id];
      if (node.is_erased()) continue;
      rewriter_.apply(node, kLayoutRule, [&](const Node& same) { return in_changed_layout(same, member.change); });
      rewriter_.reclaim();
    }
    rewriter_.settle(clean_up_);
    return true;
  }

  Rewriter& rewriter_;
  int64_t highest_rank_;
  RuleIndex clean_up_;
};

}  // namespace

void assign_layout(Rewriter& rewriter, const Selection& selection) {
  // The last step turns these transposes back into reshapes, so the two go together.
  constexpr std::string_view kBackToReshape = "substitute_transpose_to_reshape";
  if (!selection.request().switches_off(kBackToReshape)) {
    for (Node* node : rewriter.graph().schedule()) {
      if (node->op == Op::RESHAPE && !node->is_erased()) rewriter.apply(*node, kLayoutRule, reshape_as_transpose);
    }
  }
  LayoutAssigner(rewriter, selection).run();
  RuleIndex finish = selection.helpers(kLayoutRule, {kBackToReshape, "remove_redundant_reshape"});
  rewriter.run(finish);
}

Rules layout_rules() {
  return {{.name = kLayoutRule,
           .description = "Gives each stretch of the graph the layout that needs the fewest transposes",
           .level = 2,
           .overlaps = {"forward_transpose_op"}}};
}

}  // namespace circlet::passes
