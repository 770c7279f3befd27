// What a shape rule is handed.
//
// It starts with one result, of the data's element type and an unknown rank. A rule first says how many results there
// are and of which types, and then works out their shapes. If it meets an unknown rank, what it has said so far stands.
#pragma once

#include "ops/call.h"

namespace circlet::ops {

class ShapeCall : public Call {
 public:
  ShapeCall(const Call& call, std::span<const Type> stated, Conditions& recorded, Type first)
      : Call(call), declared(stated), conditions(recorded), results{{std::move(first)}} {}

  const Shape& shape(size_t index = 0) const { return input(index).shape(); }
  // The shape of an input that must have this rank; unknown sizes if its rank is not known.
  Shape shape(size_t index, int64_t rank) const;
  // The same for a least rank, but throws UnknownRank.
  const Shape& shape_from_rank(size_t index, int64_t least) const;
  // The elements of an input, with unknown integers for those that only a run can tell. Throws UnknownRank if not
  // even their number is known.
  Shape values(size_t index) const;
  Shape values(size_t index, int64_t count) const;
  // The same for elements that are sizes, and so cannot be negative.
  Shape sizes(size_t index) const;
  Shape sizes(size_t index, int64_t count) const;
  // `value`, which must not be negative, as a size.
  Size as_size(const Size& value, Subject subject) const;

  // The common shape of two that must be equal.
  Shape same_shape(const Shape& a, const Shape& b) const;
  void expect_same_dtype(size_t a, size_t b) const;
  void expect_integers(size_t index) const;
  // Of an omitted input, or one whose rank is not known, nothing is demanded.
  void expect_count(size_t index, const Size& count, Subject subject) const;

  // Makes that many results like the first.
  void set_count(int64_t count);
  void set_dtype(DType dtype, size_t result = 0);
  void set_shape(Shape shape, size_t result = 0) { results.at(result).type.shape = std::move(shape); }
  // For data with a scale for each channel: says that the result has those channels along `axis`, and that they are
  // the data's channels `first`, `first + step` and so on.
  void move_channels(int64_t axis, size_t result = 0, int64_t first = 0, int64_t step = 1);
  // The axis along which the result has its scales, if it has several.
  std::optional<int64_t> channel_axis(size_t result = 0) const;

  std::span<const Type> declared;
  Conditions& conditions;
  std::vector<Inferred> results;
  bool channels_moved = false;
};

// The result has the shape of input 0.
void same_as_input(ShapeCall& op);

// An integer of 32 or 64 bits, as options name them for indices.
DType index_dtype(DType dtype);

}  // namespace circlet::ops
