#include <map>

#include "ops/entry.h"

namespace circlet {
namespace ops {
namespace {

using Registry = std::map<std::pair<Op, std::string_view>, Entry>;

Registry& registry() {
  static Registry entries;
  return entries;
}

}  // namespace

Family::Family(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) registry().emplace(std::pair(entry.key.op, entry.key.custom), entry);
}

const Entry* find_entry(Op op, std::string_view custom_code) {
  const auto found = registry().find({op, op == Op::CUSTOM ? custom_code : std::string_view()});
  return found == registry().end() ? nullptr : &found->second;
}

Resolved::Resolved(const Operation& given)
    : given_(given), entry_(given.opaque_reason.empty() ? find_entry(given.op, given.custom_code) : nullptr) {
  if (!entry_ || !entry_->stands_for) return;
  twin_ = entry_->stands_for(given);
  entry_ = find_entry(twin_->op);
}

}  // namespace ops

std::vector<AxisRole> axis_roles(const Node& node) {
  const ops::Entry* entry = node.opaque_reason.empty() ? ops::find_entry(node.op, node.custom_code) : nullptr;
  if (!entry || entry->layout.roles.empty() || (entry->layout.applies && !entry->layout.applies(node))) return {};
  std::vector<AxisRole> roles = entry->layout.roles;
  roles.resize(node.inputs().size(), entry->layout.roles.back());
  return roles;
}

bool is_elementwise(Op op) {
  const ops::Entry* entry = ops::find_entry(op);
  return entry && entry->layout.elementwise;
}

Size multiply_adds(const Node& node) {
  const ops::Entry* entry = ops::find_entry(node.op);
  if (!entry || !entry->multiply_adds) return 0;
  try {
    return entry->multiply_adds(node);
  } catch (const Error&) {  // A rank is not known, or the node is one that failed its shape check.
    return Size::unknown();
  }
}

}  // namespace circlet
