#include "quantize/samples.h"

#include <numeric>

#include "ops/encoding.h"
#include "quantize/nodes.h"

namespace circlet::quantize {
namespace {

Array array_named(const NamedArrays& arrays, Value input, size_t input_count) {
  const auto named = std::ranges::find(arrays, input.name(), &NamedArray::name);
  if (named != arrays.end()) return named->array;
  if (input_count == 1 && arrays.size() == 1) return arrays[0].array;
  if (arrays.size() == 1 && arrays[0].name.empty())
    fail("it holds one array, but the model has ", input_count,
         " inputs. Save each sample with numpy.savez(), under the inputs' names");
  std::vector<std::string> names;
  for (const NamedArray& array : arrays) names.push_back(cat("'", array.name, "'"));
  fail("it has no array for the input '", input.name(), "'", names.empty() ? "" : cat(", only ", join(names)));
}

Array with_element_type_of(Value input, const Array& given, bool is_raw) {
  const Type& type = input.type();
  if (is_float(type.dtype) && !is_float(given.dtype()) && !is_raw)
    fail("it has ", given.dtype(), " values for the input '", input.name(), "', which takes ", type.dtype,
         ". Scale them as the model expects, and save them as floats");
  if (!is_float(given.dtype())) return given.cast(type.dtype);
  const Array reals = given.cast(DType::FLOAT32);
  if (std::ranges::any_of(floats_of(reals), [](float x) { return std::isnan(x); }))
    fail("it has NaN among its values for the input '", input.name(), "'");
  if (type.is_quantized()) return quantized(reals, type);
  if (!is_float(type.dtype) && std::ranges::any_of(floats_of(reals), [](float x) { return x != std::floor(x); }))
    fail("it has fractions for the input '", input.name(), "', which takes ", type.dtype);
  return given.cast(type.dtype);
}

// The sizes of one sample of this shape within an array of `dims`.
std::optional<Dims> sample_dims(const Dims& dims, const Shape& shape, bool splits_open_batch) {
  std::vector<Dims> readings{dims};
  if (!dims.empty()) readings.emplace_back(dims.begin() + 1, dims.end());  // A stack of whole samples.
  if (!shape.empty()) {
    const int64_t batch = shape[0].is_constant() ? shape[0].value() : 1;
    if (!dims.empty() && batch > 0 && dims[0] % batch == 0) {  // A stack along the batch.
      Dims one_batch = dims;
      one_batch[0] = batch;
      readings.insert(splits_open_batch && dims.size() > 1 ? readings.begin() : readings.end(), one_batch);
    }
    Dims with_batch = dims;  // One sample without its batch axis.
    with_batch.insert(with_batch.begin(), 1);
    readings.push_back(with_batch);
  }
  const auto found = std::ranges::find_if(readings, [&](const Dims& reading) { return can_have_dims(shape, reading); });
  return found == readings.end() ? std::nullopt : std::optional(*found);
}

const InterfaceChange::Transposed* layout_change(const Model& model, size_t position) {
  return change_to<InterfaceChange::Transposed>(model.interface_changes, Side::Input, position);
}

}  // namespace

Samples::Samples(const Model& model, std::span<const SampleFile> files) : model_(model), files_(files) {
  for (size_t file = 0; file < files.size(); ++file) {
    load(file);
    int64_t count = 1;
    for (const Stack& stack : stacks_) {
      // An input with a single value has that in every sample.
      if (stack.count != 1 && count != 1 && stack.count != count)
        fail("the calibration file '", files[file].name, "' has ", count, " samples for one input and ", stack.count,
             " for another");
      count = std::max(count, stack.count);
    }
    for (int64_t index = 0; index < count; ++index) places_.push_back({file, index});
  }
}

Samples::Stack Samples::stack_for(size_t position, const Array& given) const {
  const std::vector<Value>& all = model_.main().inputs();
  const Value input = all[position];
  const bool is_raw =
      change_to<InterfaceChange::Normalized>(model_.interface_changes, Side::Input, position) != nullptr;
  Stack stack{.array = with_element_type_of(input, given, is_raw), .dims = given.dims()};
  if (!input.has_rank()) return stack;
  // An open first axis is a batch only if every input has it.
  const bool has_batch = std::ranges::all_of(
      all, [&](Value x) { return x.has_rank() && (x.rank() == 0 || input.rank() == 0 || x.size(0) == input.size(0)); });
  const bool splits = has_batch && files_.size() == 1;
  const InterfaceChange::Transposed* transposed = layout_change(model_, position);
  std::optional<Dims> dims = sample_dims(given.dims(), input.shape(), splits);
  stack.has_source_layout = !dims && transposed;
  if (stack.has_source_layout)
    dims = sample_dims(given.dims(), permuted(input.shape(), inverse(transposed->order)), splits);
  if (!dims)
    fail("it has the shape ", given.dims(), " for the input '", input.name(), "', which takes ", input.shape());
  stack.dims = *dims;
  if (element_count(stack.dims) > 0) stack.count = given.count() / element_count(stack.dims);
  if (stack.count == 0) fail("it has no samples for the input '", input.name(), "'");
  return stack;
}

void Samples::load(size_t file) {
  if (loaded_file_ == file) return;
  stacks_.clear();
  try {
    const NamedArrays arrays = files_[file].load();
    const std::vector<Value>& all = model_.main().inputs();
    for (size_t i = 0; i < all.size(); ++i) stacks_.push_back(stack_for(i, array_named(arrays, all[i], all.size())));
  } catch (const Error& error) {
    fail("cannot calibrate with '", files_[file].name, "': ", error.what());
  }
  loaded_file_ = file;
}

std::vector<Array> Samples::inputs(size_t sample) {
  load(places_[sample].file);
  std::vector<Array> arrays;
  for (const Stack& stack : stacks_) {
    Array array(stack.array.dtype(), stack.dims);
    const size_t length = array.bytes().size();
    const auto index = static_cast<size_t>(places_[sample].index % stack.count);
    std::ranges::copy(stack.array.bytes().subspan(index * length, length), array.bytes().begin());
    if (stack.has_source_layout) array = Constant(array).transposed(layout_change(model_, arrays.size())->order).load();
    arrays.push_back(std::move(array));
  }
  return arrays;
}

std::vector<Array> Samples::run(Executor& executor, size_t sample, const RunHooks& hooks) {
  const std::vector<Array> arrays = inputs(sample);
  try {
    return executor.run(arrays, hooks);
  } catch (const Error& error) {
    fail("cannot calibrate with '", file_name(sample), "': ", error.what());
  }
}

SampleSet some_of(const SampleSet& samples, size_t count) {
  if (samples.size() <= count) return samples;
  SampleSet some;
  for (uint64_t i = 0; i < count; ++i) some.push_back(samples[(2 * i + 1) * samples.size() / (2 * count)]);
  return some;
}

SampleSplit split_samples(size_t count, bool calibrates) {
  constexpr size_t kOneIn = 6;
  constexpr size_t kMostHeldOut = 32;
  SampleSet all(count);
  std::iota(all.begin(), all.end(), 0);
  if (!calibrates) return {.held_out = some_of(all, kMostHeldOut)};
  SampleSplit split{.held_out = some_of(all, std::min(count / kOneIn, kMostHeldOut))};
  std::ranges::set_difference(all, split.held_out, std::back_inserter(split.calibration));
  return split;
}

}  // namespace circlet::quantize
