#include "passes/names.h"

#include "passes/match.h"

namespace circlet::passes {

std::string transposed_name(std::string_view name, const Permutation& permutation) {
  constexpr std::string_view kMark = "/transposed_";
  constexpr size_t kDigits = 10;
  if (name.empty() || permutation.size() > kDigits) return {};
  Permutation total = permutation;
  if (const size_t mark = name.rfind(kMark); mark != std::string_view::npos) {
    Permutation earlier;
    for (const char digit : name.substr(mark + kMark.size())) earlier.push_back(digit - '0');
    if (earlier.size() == permutation.size() && is_permutation(earlier)) {
      total = compose(earlier, permutation);
      name = name.substr(0, mark);
    }
  }
  return is_identity(total) ? std::string(name) : cat(name, kMark, join(total, ""));
}

void name_transposed_input(const Node& node) {
  const std::optional<Permutation> permutation = permutation_of(&node);
  if (permutation && node.input(0).name().empty() && node.input(0).producer()) {
    node.input(0).tensor().name = transposed_name(node.output().name(), inverse(*permutation));
  }
}

}  // namespace circlet::passes
