// Two kinds of loop body that LiteRT's WHILE gets wrong.
#include <algorithm>

#include "targets/rewrites.h"

namespace circlet::targets {
namespace {

bool may_start_empty(Value initial) {
  return !initial.has_rank() || (initial.rank() > 0 && !always_at_least(initial.size(0), 1));
}

bool is_copied(Value next) {
  const Node* reshape = next.producer_if(Op::RESHAPE);
  const Node* sum = reshape ? reshape->input(1).producer_if(Op::ADD) : nullptr;
  return sum && sum->input(1).producer_if(Op::MINIMUM);
}

}  // namespace

void legalize_body(const Node& loop) {
  Graph& body = *loop.subgraphs.at(1);
  body.build_at(loop.origin, UINT32_MAX);
  for (size_t i = 0; i < body.outputs().size(); ++i) {
    const auto [name, next] = body.outputs()[i];
    const Value current = body.inputs()[i];
    if (next == current) continue;
    if (may_start_empty(loop.input(i)) && next.type().shape != current.type().shape && !is_copied(next)) {
      // A first size that goes from 0 to 1 is taken for one that never changes. Input 0 counts the iterations.
      body.set_output(i, {name, identity_copy(next, minimum(body.inputs()[0], 0))});
    } else if (std::ranges::contains(body.inputs(), next)) {
      // The variables are overwritten one by one, so none may take its next value straight from another.
      body.set_output(i, {name, identity_copy(next)});
    }
  }
}

}  // namespace circlet::targets
