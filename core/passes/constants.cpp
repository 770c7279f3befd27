#include "passes/constants.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace circlet::passes {
namespace {

// Comparing stored bytes stops at the first difference, but a recipe may have to be computed whole.
bool is_cheap_to_compare(const Constant& data) {
  constexpr uint64_t kCheapBytes = 64 << 10;
  return data.is_available() &&
         (data.range() != nullptr || std::max(data.read_cost(), data.byte_size()) <= kCheapBytes);
}

// Of the last bytes, which tell most constants of one shape apart.
size_t hash_of_sample(const Constant& data) {
  constexpr uint64_t kSampleBytes = 256;
  if (!is_cheap_to_compare(data)) return 0;
  alignas(std::max_align_t) std::array<char, kSampleBytes> room;
  const std::span sample = std::span(room).first(std::min(kSampleBytes, data.byte_size()));
  data.read(data.byte_size() - sample.size(), std::as_writable_bytes(sample));
  return std::hash<std::string_view>()(std::string_view(sample));
}

}  // namespace

bool same_constant(Value a, Value b) {
  const Constant* x = a.constant();
  const Constant* y = b.constant();
  if (!x || !y || x->dims() != y->dims() || !same_encoding(a.type(), b.type())) return false;
  return x->same_recipe(*y) || (is_cheap_to_compare(*x) && is_cheap_to_compare(*y) && x->same_content(*y));
}

int64_t merge_equal_constants(Graph& graph) {
  // Keeps the time linear however many constants look alike.
  constexpr size_t kMostCandidates = 64;
  std::map<std::pair<DType, Dims>, std::vector<Value>> by_type;
  for (Tensor& tensor : graph.all_tensors()) {
    const Value value(&tensor);
    if (value.constant() && !value.uses().empty() && !value.is_output() &&
        !std::ranges::contains(graph.inputs(), value)) {
      by_type[{value.dtype(), value.constant()->dims()}].push_back(value);
    }
  }
  int64_t merged = 0;
  for (const auto& [type, values] : by_type) {
    if (values.size() == 1) continue;
    std::unordered_map<size_t, std::vector<Value>> by_sample(values.size());
    for (const Value value : values) {
      std::vector<Value>& candidates = by_sample[hash_of_sample(*value.constant())];
      const auto equal = std::ranges::find_if(candidates, [&](Value other) { return same_constant(value, other); });
      if (equal != candidates.end()) {
        graph.redirect(value, *equal);
        ++merged;
      } else if (candidates.size() < kMostCandidates) {
        candidates.push_back(value);
      }
    }
  }
  return merged;
}

}  // namespace circlet::passes
