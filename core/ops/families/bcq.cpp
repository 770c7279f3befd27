// Operators on binary-coded weights. Their shapes are known; they cannot be run.
#include "ops/entry.h"

namespace circlet::ops {
namespace {

// The clusters are pairs of a number of bits and a number of rows.
Size cluster_rows(const ShapeCall& op, size_t index) {
  const Shape clusters = op.values(index);
  Size rows = 0;
  for (size_t i = 1; i < clusters.size(); i += 2) rows = rows + op.as_size(clusters[i], "the rows of a cluster");
  return rows;
}

void bcq_fully_connected_shape(ShapeCall& op) { op.set_shape({cluster_rows(op, 4), op.shape(0, 2)[1]}); }

void bcq_gather_shape(ShapeCall& op) {
  const int64_t hidden = op.option("input_hidden_size");
  const Size columns = hidden > 0 ? Size(hidden) : op.shape(1, 2)[1] * 32;  // An int32 packs 32 codes.
  Shape shape = op.shape(2);
  if (normalized_axis(op.option("axis"), 2) == 0)
    shape.push_back(columns);
  else
    shape.insert(shape.begin(), cluster_rows(op, 3));
  op.set_shape(shape);
}

const Family kBcqFamily{
    {.op = Op::BCQ_FULLY_CONNECTED, .shape = bcq_fully_connected_shape},
    {.op = Op::BCQ_GATHER, .shape = bcq_gather_shape},
};

}  // namespace
}  // namespace circlet::ops
