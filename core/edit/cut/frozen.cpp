#include "edit/cut/frozen.h"

#include <algorithm>

#include "edit/numbers.h"
#include "ops/encoding.h"

namespace circlet::edits {
namespace {

// The shape of a flat list of `count` numbers. Absent if the count does not settle it.
std::optional<Dims> folded_dims(const Shape& shape, int64_t count) {
  Dims dims;
  for (const Size& size : shape) dims.push_back(size.is_constant() ? size.value() : 1);
  const auto is_open = [](const Size& size) { return !size.is_constant(); };
  const int64_t open_axes = std::ranges::count_if(shape, is_open);
  if (open_axes == 1 && element_count(dims) > 0)
    dims[std::ranges::find_if(shape, is_open) - shape.begin()] = count / element_count(dims);
  return open_axes <= 1 && element_count(dims) == count ? std::optional(dims) : std::nullopt;
}

Array with_element_type(const Array& array, const std::string& input, const Type& type) {
  if (array.dtype() == type.dtype) return array;
  if (type.is_quantized()) return quantized(array.cast(DType::FLOAT32), type);
  if (is_float(type.dtype)) return array.cast(type.dtype);
  if (!is_integer(type.dtype) && type.dtype != DType::BOOL)
    unsupported("the input '", input, "' holds no plain numbers, so it cannot be frozen");
  const Array stored = array.cast(type.dtype);
  const std::vector<double> wanted = array.to_vector<double>();
  const std::vector<double> held = stored.to_vector<double>();
  if (const auto lost = std::ranges::mismatch(wanted, held).in1; lost != wanted.end())
    fail("the input '", input, "' is ", type.dtype, ", so it cannot be ", *lost);
  return stored;
}

}  // namespace

Constant frozen_constant(const Numbers& given, const std::string& input, const Type& type) {
  const Constant data = with_element_type(array_of(given), input, type);
  if (!type.shape || can_have_dims(*type.shape, data.dims())) return data;
  if (data.count() == 1 && type.is_fixed()) return data.reshaped({}).broadcast(to_dims(*type.shape));
  if (data.dims().empty()) {
    fail("the input '", input, "' has the open shape ", *type.shape,
         ", which one number cannot fill; give its sizes with --input-shape or --dim");
  }
  const std::optional<Dims> dims = data.dims().size() == 1 ? folded_dims(*type.shape, data.count()) : std::nullopt;
  if (!dims) fail("the input '", input, "' has the shape ", *type.shape, ", but its value has ", data.dims());
  return data.reshaped(*dims);
}

}  // namespace circlet::edits
