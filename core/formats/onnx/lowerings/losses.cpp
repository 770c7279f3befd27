// Classification losses.
#include "builder/indices.h"
#include "formats/onnx/lowerings/summation.h"

namespace circlet::onnx {
namespace {

// `log_probabilities` has the classes on its last axis.
Value negative_log_likelihood(const Lowering& g, Value log_probabilities) {
  const Size& classes = log_probabilities.size(-1);
  g.conditions().equal(product(log_probabilities.shape()), product(g.input(1).shape()) * classes,
                       "the scores and the targets");
  const Value targets = flatten(g.input(1));
  Value labels = cast(targets, DType::INT32);
  Value counts;  // Whether each target counts. Empty if all do.
  if (g.has("ignore_index")) {
    counts = not_equal(targets, integers(g.graph(), {g.integer("ignore_index")}, Dims{}, targets.dtype()));
    labels = select(counts, labels, 0);
  }
  const Value rows = iota(g.graph(), targets.size(0)) * size_value(g.graph(), classes);
  Value losses = -gather(flatten(log_probabilities), rows + labels, 0);
  Value weights = g.has_input(2) ? gather(g.input(2), labels, 0) : Value();
  if (weights) losses = losses * weights;
  if (counts) {
    losses = select(counts, losses, 0);
    weights = weights ? select(counts, weights, 0) : cast(counts, DType::FLOAT32);
  }

  const std::string reduction = g.text("reduction", "mean");
  if (reduction == "none") return reshape(losses, g.input(1).shape());
  if (reduction != "sum" && reduction != "mean") fail("'", reduction, "' is not a reduction");
  const Value total = reduce_accurately(Op::SUM, losses, {0}, /*keep_dims=*/false);
  if (reduction == "sum") return total;
  return total /
         (weights ? reduce_accurately(Op::SUM, weights, {0}, /*keep_dims=*/false) : size_like(total, targets.size(0)));
}

Results likelihood_loss(Lowering& g) { return negative_log_likelihood(g, channels_last(g.input(0))); }

Results cross_entropy_loss(Lowering& g) {
  const Value log_probabilities = g.lower_with("LogSoftmax", {channels_last(g.input(0))}, {{"axis", -1}})[0];
  return {negative_log_likelihood(g, log_probabilities), channels_first(log_probabilities)};
}

const Family kLosses{{"NegativeLogLikelihoodLoss", likelihood_loss}, {"SoftmaxCrossEntropyLoss", cross_entropy_loss}};

}  // namespace
}  // namespace circlet::onnx
