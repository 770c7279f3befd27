// Einsum, as a chain of matrix products from left to right.
//
// In `bqd,bkd->bqk`, b is in both factors and the result, so it is a batch axis. d is in both and not in the result, so
// it is the inner axis. q and k are in one each, and are the rows and the columns. Each factor is transposed and
// reshaped to those three axes.
#include <algorithm>
#include <cctype>

#include "builder/indices.h"
#include "formats/onnx/lowerings/linear.h"

namespace circlet::onnx {
namespace {

// A letter, or for an axis under an ellipsis its distance from the ellipsis's end: -1, -2 and so on.
using Labels = Dims;

struct Factor {
  Value value;
  Labels labels;

  bool has(int64_t label) const { return std::ranges::contains(labels, label); }
  int64_t axis_of(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  Dims axes_of(Labels some) const {
    for (int64_t& label : some) label = axis_of(label);
    return some;
  }
  Shape sizes_of(const Labels& some) const { return permuted(value.shape(), axes_of(some)); }
  Value arranged(const Labels& order) const { return transpose(value, axes_of(order)); }
};

Labels operator+(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Labels parse_term(std::string_view term, int64_t hidden_axes) {
  const size_t dots = term.find("...");
  Labels labels;
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      labels = labels + axis_range(-hidden_axes, 0);
      i += 2;
    } else if (std::isalpha(static_cast<unsigned char>(term[i])) != 0) {
      labels.push_back(term[i]);
    } else {
      fail("the term '", term, "' is malformed");
    }
  }
  return labels;
}

// Takes the diagonal wherever a label occurs twice.
Factor without_repeats(Factor factor) {
  for (auto second = std::ssize(factor.labels) - 1; second > 0; --second) {
    const int64_t label = factor.labels[second];
    const int64_t first = factor.axis_of(label);
    if (first == second) continue;
    Graph& graph = factor.value.graph();
    const Size size =
        graph.conditions.equal(factor.value.size(first), factor.value.size(second), "the axes of a diagonal");
    const Value adjacent = move_axis(factor.value, second, first + 1);
    Shape merged = adjacent.shape();
    merged.erase(merged.begin() + first);
    merged[first] = size * size;
    factor.value = gather(reshape(adjacent, merged), iota(graph, size) * size_value(graph, size + 1), first);
    factor.labels.erase(factor.labels.begin() + second);
  }
  return factor;
}

Factor summed_to(const Factor& factor, const Labels& needed) {
  Labels kept;
  Labels dropped;
  for (const int64_t label : factor.labels) {
    if (std::ranges::contains(needed, label))
      kept.push_back(label);
    else
      dropped.push_back(label);
  }
  if (dropped.empty()) return factor;
  return {reduce(Op::SUM, factor.value, factor.axes_of(dropped), /*keep_dims=*/false), kept};
}

// Multiplies two factors, and sums over the labels that are not `needed` afterwards.
Factor contract(Factor a, Factor b, const Labels& needed) {
  a = summed_to(a, needed + b.labels);
  b = summed_to(b, needed + a.labels);
  Labels batch;
  Labels inner;
  Labels rows;
  Labels columns;
  for (const int64_t label : a.labels) {
    if (!b.has(label))
      rows.push_back(label);
    else if (std::ranges::contains(needed, label))
      batch.push_back(label);
    else
      inner.push_back(label);
  }
  std::ranges::copy_if(b.labels, std::back_inserter(columns), [&](int64_t label) { return !a.has(label); });

  Conditions& conditions = a.value.graph().conditions;
  const Shape batches = conditions.broadcast(a.sizes_of(batch), b.sizes_of(batch));
  const Shape inners = conditions.broadcast(a.sizes_of(inner), b.sizes_of(inner));
  const Shape row_sizes = a.sizes_of(rows);
  const Shape column_sizes = b.sizes_of(columns);
  const Value left = broadcast_to(a.arranged(batch + rows + inner), joined(joined(batches, row_sizes), inners));
  const Value right = broadcast_to(b.arranged(batch + inner + columns), joined(joined(batches, inners), column_sizes));
  const Shape stacked = batch.empty() ? Shape() : Shape{product(batches)};
  const Value left_matrix = reshape(left, joined(stacked, {product(row_sizes), product(inners)}));
  const Value right_matrix = reshape(right, joined(stacked, {product(inners), product(column_sizes)}));
  const Value result = inner.empty() ? left_matrix * right_matrix : matmul(left_matrix, right_matrix);
  return {reshape(result, joined(joined(batches, row_sizes), column_sizes)), batch + rows + columns};
}

// Without an arrow: the ellipsis, then the letters that occur once, in alphabetical order.
Labels implicit_result(const Labels& all) {
  std::set<int64_t> kept;
  for (const int64_t label : all) {
    if (label < 0 || std::ranges::count(all, label) == 1) kept.insert(label);
  }
  return {kept.begin(), kept.end()};
}

Results einsum(Lowering& g) {
  std::string equation = g.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<std::string_view> terms = split_text(std::string_view(equation).substr(0, arrow), ',');
  if (terms.empty()) terms.emplace_back();
  if (terms.size() != g.input_count())
    fail("the equation has ", terms.size(), " terms for ", g.input_count(), " inputs");

  std::vector<Factor> factors;
  Labels all;
  int64_t most_hidden = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    const Value x = g.input(i);
    const int64_t hidden = x.rank() - std::ssize(parse_term(terms[i], /*hidden_axes=*/0));
    const Labels labels = parse_term(terms[i], hidden);
    if (std::ssize(labels) != x.rank()) fail("the term '", terms[i], "' does not fit the shape ", x.shape());
    most_hidden = std::max(most_hidden, hidden);
    all = all + labels;
    factors.push_back(without_repeats({x, labels}));
  }
  const Labels result =
      arrow == std::string::npos ? implicit_result(all) : parse_term(equation.substr(arrow + 2), most_hidden);
  const auto is_sound = [&](int64_t label) {
    return std::ranges::contains(all, label) && std::ranges::count(result, label) == 1;
  };
  if (!std::ranges::all_of(result, is_sound))
    fail("the result of '", equation, "' has a letter twice, or one that no input has");

  Factor running = factors[0];
  for (size_t i = 1; i < factors.size(); ++i) {
    std::set needed(result.begin(), result.end());
    for (size_t later = i + 1; later < factors.size(); ++later)
      needed.insert(factors[later].labels.begin(), factors[later].labels.end());
    running = contract(running, factors[i], {needed.begin(), needed.end()});
  }
  return summed_to(running, result).arranged(result);
}

const Family kEinsum{{"Einsum", einsum}};

}  // namespace
}  // namespace circlet::onnx
