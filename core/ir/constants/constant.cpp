#include "ir/constants/constant.h"

#include <set>

#include "ir/constants/recipe.h"
#include "kernels/cast.h"
#include "support/limits.h"

namespace circlet {
namespace {

// A longer chain of recipes is evaluated on the spot, which bounds the recursion of read().
constexpr int kMaxDepth = 24;

}  // namespace

Constant::Constant(Array array) : dtype_(array.dtype()), dims_(array.dims()), recipe_(owned_recipe(std::move(array))) {}

Constant::Constant(DType dtype, Dims dims, SourceRange range) : dtype_(dtype), dims_(std::move(dims)) {
  const uint64_t expected = packed_bytes(dtype, count());
  if (bit_width(dtype) > 0 && range.length != expected) {
    fail("it has ", range.length, " bytes of data, but ", dtype, dims_, " takes ", expected);
  }
  recipe_ = stored_recipe(std::move(range));
}

Constant::Constant(DType dtype, Dims dims, std::shared_ptr<const Recipe> recipe)
    : dtype_(dtype), dims_(std::move(dims)), recipe_(std::move(recipe)) {
  if (recipe_->depth <= kMaxDepth) return;
  if (!is_available() || byte_size() > limits::kFoldedBytes)
    unsupported("a constant is computed through too many steps");
  recipe_ = owned_recipe(load());
}

Constant Constant::deferred(DType dtype, Dims dims, std::vector<Constant> inputs,
                            std::function<Array(std::span<const Array>)> compute) {
  return summary(dtype, std::move(dims), std::move(inputs), [compute = std::move(compute)](auto operands) {
    std::vector<Array> arrays;
    for (const Constant& operand : operands) arrays.push_back(operand.load());
    return compute(arrays);
  });
}

Constant Constant::summary(DType dtype, Dims dims, std::vector<Constant> inputs,
                           std::function<Array(std::span<const Constant>)> compute) {
  const uint64_t size = packed_bytes(dtype, element_count(dims));
  return {dtype, std::move(dims), deferred_recipe(size, std::move(inputs), std::move(compute))};
}

Constant Constant::by_rows(DType dtype, Dims dims, int64_t rows, std::vector<Constant> inputs,
                           std::function<Array(std::span<const Array>)> compute) {
  const int64_t count = element_count(dims);
  if (count == 0) return Array(dtype, dims);
  const auto divides = [&](DType type, int64_t elements) {
    return rows > 0 && elements % rows == 0 && elements / rows * bit_width(type) % 8 == 0;
  };
  if (!divides(dtype, count) ||
      !std::ranges::all_of(inputs, [&](const Constant& x) { return divides(x.dtype(), x.count()); }))
    unsupported("a constant does not divide into ", rows, " rows of whole bytes");
  return {dtype, std::move(dims), row_recipe(packed_bytes(dtype, count), rows, std::move(inputs), std::move(compute))};
}

uint64_t Constant::byte_size() const { return recipe_->byte_size; }

Constant Constant::reshaped(Dims dims) const {
  if (element_count(dims) != count()) fail("cannot reshape ", dims_, " to ", dims);
  return {dtype_, std::move(dims), recipe_};
}

Constant Constant::viewed(int64_t offset, Dims dims, Dims strides) const {
  if (byte_width(dtype_) == 0) unsupported("cannot rearrange ", dtype_, " constants");
  if (element_count(dims) == 0) return Array(dtype_, dims);
  const Dims dense = strides_of(dims);
  bool contiguous = true;
  for (size_t axis = 0; axis < dims.size(); ++axis)
    contiguous = contiguous && (dims[axis] == 1 || strides[axis] == dense[axis]);
  if (contiguous && element_count(dims) == count()) return reshaped(std::move(dims));
  if (contiguous && range()) {
    const uint64_t length = packed_bytes(dtype_, element_count(dims));
    return {dtype_, std::move(dims),
            SourceRange{range()->source, range()->offset + packed_bytes(dtype_, offset), length}};
  }
  return {dtype_, dims, view_recipe(*this, {.offset = offset, .dims = dims, .strides = std::move(strides)})};
}

Constant Constant::transposed(const Permutation& permutation) const {
  if (permutation.size() != dims_.size() || !is_permutation(permutation))
    fail(permutation, " is not an order of the axes of ", dims_);
  // Two transposes that cancel give the first constant back, so that a file holds tied weights once.
  if (const View* view = recipe_->view(); view && view->dims == dims_)
    return recipe_->inputs[0].viewed(view->offset, permuted(dims_, permutation), permuted(view->strides, permutation));
  return viewed(0, permuted(dims_, permutation), permuted(strides_of(dims_), permutation));
}

Constant Constant::sliced(const Dims& begin, Dims dims, const Dims& steps) const {
  Dims strides = strides_of(dims_);
  int64_t offset = 0;
  for (size_t axis = 0; axis < dims_.size(); ++axis) {
    if (dims.at(axis) == 0) return Array(dtype_, dims);
    const int64_t step = dims[axis] == 1 ? 1 : steps.at(axis);
    const int64_t last = begin.at(axis) + (dims[axis] - 1) * step;
    if (std::min(begin[axis], last) < 0 || std::max(begin[axis], last) >= dims_[axis])
      fail("a slice leaves axis ", axis, " of ", dims_);
    offset += begin[axis] * strides[axis];
    strides[axis] *= step;
  }
  return viewed(offset, std::move(dims), std::move(strides));
}

Constant Constant::broadcast(Dims dims) const {
  const auto fits = [](int64_t from, int64_t to) { return from == 1 || from == to; };
  if (dims.size() < dims_.size() || !std::equal(dims_.rbegin(), dims_.rend(), dims.rbegin(), fits)) {
    fail("cannot broadcast ", dims_, " to ", dims);
  }
  Dims strides = broadcast_strides(dims_, dims.size());
  return viewed(0, std::move(dims), std::move(strides));
}

Constant Constant::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (!can_cast(dtype_, dtype)) unsupported("cannot convert ", dtype_, " to ", dtype);
  return {dtype, dims_, cast_recipe(*this, dtype)};
}

Constant Constant::reinterpreted(DType dtype) const {
  if (bit_width(dtype) != bit_width(dtype_)) bug("cannot read ", dtype_, " as ", dtype);
  return {dtype, dims_, recipe_};
}

Constant Constant::scaled(int64_t axis, const Constant& factors, const std::optional<Constant>& shifts) const {
  const bool per_axis = factors.count() != 1 || (shifts && shifts->count() != 1);
  const int64_t along = per_axis ? normalized_axis(axis, std::ssize(dims_)) : 0;
  const Dims channels{per_axis ? dims_.at(along) : 1};
  const auto per_channel = [&](const Constant& x) { return x.reshaped({x.count()}).broadcast(channels); };
  // Adding -0 changes no float, not even the sign of a zero.
  const Constant offsets = shifts.value_or(Array::of<float>({-0.0F}));
  return {DType::FLOAT32, dims_,
          scaled_recipe(cast(DType::FLOAT32), along, per_channel(factors), per_channel(offsets))};
}

void Constant::read(uint64_t offset, std::span<std::byte> out) const {
  if (offset > byte_size() || out.size() > byte_size() - offset) bug("a read leaves its constant");
  if (!out.empty()) recipe_->read(offset, out);
}

Array Constant::load() const {
  if (const Array* array = recipe_->array(); array && array->dtype() == dtype_) return array->reshaped(dims_);
  Array array(dtype_, dims_, byte_size());
  read(0, array.bytes());
  if (dtype_ == DType::BOOL) {  // A file's booleans are any byte, which a C++ bool may not be.
    for (std::byte& byte : array.bytes()) byte = std::byte{byte != std::byte{0}};
  }
  return array;
}

const SourceRange* Constant::range() const { return recipe_->range(); }

bool Constant::is_view() const { return recipe_->view() != nullptr; }

std::optional<Constant> Constant::before_cast() const {
  if (recipe_->is_cast()) return recipe_->inputs[0].reshaped(dims_);
  const View* view = recipe_->view();
  const std::optional<Constant> whole = view ? recipe_->inputs[0].before_cast() : std::nullopt;
  if (!whole || byte_width(whole->dtype()) == 0) return std::nullopt;
  return whole->viewed(view->offset, view->dims, view->strides).reshaped(dims_);
}

DType Constant::stored_dtype() const { return recipe_->inputs.empty() ? dtype_ : recipe_->inputs[0].stored_dtype(); }

std::vector<SourceRange> Constant::stored_ranges() const {
  std::vector<SourceRange> ranges;
  std::set<const Recipe*> seen;
  for (std::vector<const Recipe*> pending{recipe_.get()}; !pending.empty();) {
    const Recipe* recipe = pending.back();
    pending.pop_back();
    if (recipe->read_cost == 0 || !seen.insert(recipe).second) continue;
    if (recipe->range()) ranges.push_back(*recipe->range());
    for (const Constant& input : recipe->inputs) pending.push_back(input.recipe_.get());
  }
  return ranges;
}

bool Constant::is_available() const { return recipe_->is_available; }

bool Constant::is_scattered() const { return recipe_->is_scattered; }

uint64_t Constant::read_cost() const { return recipe_->read_cost; }

bool Constant::same_recipe(const Constant& other) const {
  if (dtype_ != other.dtype_ || byte_size() != other.byte_size()) return false;
  if (recipe_ == other.recipe_) return true;
  return recipe_->same_step(*other.recipe_) &&
         std::ranges::equal(recipe_->inputs, other.recipe_->inputs, &Constant::same_recipe);
}

bool Constant::same_content(const Constant& other) const {
  if (dtype_ != other.dtype_ || dims_ != other.dims_ || byte_size() != other.byte_size()) return false;
  if (same_recipe(other)) return true;
  // Most constants differ in their first bytes, so the pieces start small and grow.
  constexpr uint64_t kFirstPiece = 256;
  constexpr uint64_t kLargestPiece = 1 << 20;
  Bytes mine;
  Bytes theirs;
  uint64_t piece = kFirstPiece;
  for (uint64_t at = 0; at < byte_size(); at += mine.size()) {
    mine.resize(std::min(piece, byte_size() - at));
    theirs.resize(mine.size());
    read(at, mine);
    other.read(at, theirs);
    if (mine != theirs) return false;
    piece = std::min(piece * 16, kLargestPiece);
  }
  return true;
}

}  // namespace circlet
