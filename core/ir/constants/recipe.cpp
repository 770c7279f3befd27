#include "ir/constants/recipe.h"

#include <cstring>

#include "kernels/cast.h"
#include "support/window.h"

namespace circlet {
namespace {

// A result up to this size is kept once computed.
constexpr uint64_t kKeptBytes = 64 << 10;

class Owned final : public Recipe {
 public:
  explicit Owned(Array array) : Recipe(array.bytes().size(), {}), array_(std::move(array)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    std::memcpy(out.data(), array_.bytes().data() + offset, out.size());
  }
  const Array* array() const override { return &array_; }
  bool same_step(const Recipe& other) const override {
    return other.array() && other.inputs.empty() && std::ranges::equal(array_.bytes(), other.array()->bytes());
  }

 private:
  Array array_;
};

class Stored final : public Recipe {
 public:
  explicit Stored(SourceRange range) : Recipe(range.length, {}), range_(std::move(range)) {
    read_cost = range_.length;
    is_available = range_.length == 0 || range_.source->contains(range_.offset, range_.length);
    // The short, scattered reads of a large tensor's transpose would each load a page of the window.
    constexpr uint64_t kLargestWindowedTensor = 64 << 10;
    source_ = byte_size > kLargestWindowedTensor ? &unwindowed(*range_.source) : range_.source.get();
  }

  void read(uint64_t offset, std::span<std::byte> out) const override { source_->read(range_.offset + offset, out); }
  const SourceRange* range() const override { return &range_; }
  bool same_step(const Recipe& other) const override { return other.range() && *other.range() == range_; }

 private:
  SourceRange range_;
  const Source* source_;
};

class Deferred final : public Recipe {
 public:
  Deferred(uint64_t size, std::vector<Constant> operands, std::function<Array(std::span<const Constant>)> compute)
      : Recipe(size, std::move(operands)), compute_(std::move(compute)) {}

  // A large result is kept only until its last byte has been read.
  void read(uint64_t offset, std::span<std::byte> out) const override {
    if (!result_) {
      const Array result = compute_(inputs);
      if (result.bytes().size() != byte_size) fail("a folded constant does not have the shape that the model declares");
      result_ = result;
    }
    std::memcpy(out.data(), result_.bytes().data() + offset, out.size());
    if (byte_size > kKeptBytes && offset + out.size() == byte_size) result_ = {};
  }

 private:
  std::function<Array(std::span<const Constant>)> compute_;
  mutable Array result_;
};

class ByRows final : public Recipe {
 public:
  ByRows(uint64_t size, int64_t rows, std::vector<Constant> operands,
         std::function<Array(std::span<const Array>)> compute)
      : Recipe(size, std::move(operands)), rows_(rows), compute_(std::move(compute)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    // An input may be a transpose, which reads its source again for each part. So the parts are not small.
    constexpr uint64_t kPartBytes = 8 << 20;
    const uint64_t row_bytes = byte_size / rows_;
    uint64_t widest_row = row_bytes;
    for (const Constant& input : inputs) widest_row = std::max(widest_row, input.byte_size() / rows_);
    const uint64_t end_row = (offset + out.size() + row_bytes - 1) / row_bytes;
    while (!out.empty()) {
      const uint64_t first_row = offset / row_bytes;
      const uint64_t count = std::clamp<uint64_t>(kPartBytes / widest_row, 1, end_row - first_row);
      const Array part = compute_(operands(first_row, static_cast<int64_t>(count)));
      if (part.bytes().size() != count * row_bytes) bug("a recipe gives rows of the wrong length");
      const std::span<const std::byte> wanted = part.bytes().subspan(offset % row_bytes);
      const size_t length = std::min(wanted.size(), out.size());
      std::memcpy(out.data(), wanted.data(), length);
      out = out.subspan(length);
      offset += length;
    }
  }

 private:
  std::vector<Array> operands(uint64_t first_row, int64_t count) const {
    std::vector<Array> parts;
    for (const Constant& input : inputs) {
      Array& part = parts.emplace_back(input.dtype(), Dims{count, input.count() / rows_});
      input.read(first_row * (input.byte_size() / rows_), part.bytes());
    }
    return parts;
  }

  int64_t rows_;
  std::function<Array(std::span<const Array>)> compute_;
};

class Cast final : public Recipe {
 public:
  Cast(const Constant& input, DType dtype) : Recipe(packed_bytes(dtype, input.count()), {input}), dtype_(dtype) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    constexpr uint64_t kChunk = 1 << 20;
    const DType from = inputs[0].dtype();
    const size_t width = byte_width(dtype_);
    for (uint64_t first = offset / width; !out.empty();) {
      // Two 4-bit elements share a byte, so an odd one is converted together with its neighbour.
      const uint64_t skip = bit_width(from) == 4 ? first % 2 : 0;
      const uint64_t count = skip ? 1 : std::min<uint64_t>(kChunk, out.size() / width);
      Array chunk(from, {static_cast<int64_t>(skip + count)});
      inputs[0].read(packed_bytes(from, first - skip), chunk.bytes());
      if (skip) chunk.bytes()[0] >>= 4;
      cast_elements(from, chunk.bytes().data(), dtype_, out.data(), count);
      out = out.subspan(count * width);
      first += count;
    }
  }
  bool is_cast() const override { return true; }
  bool same_step(const Recipe& other) const override {
    const auto* cast = dynamic_cast<const Cast*>(&other);
    return cast && cast->dtype_ == dtype_;
  }

 private:
  DType dtype_;
};

class Scaled final : public Recipe {
 public:
  Scaled(const Constant& input, int64_t axis, const Constant& factors, const Constant& shifts)
      : Recipe(input.byte_size(), {input, factors, shifts}),
        run_(factors.count() == 1 ? input.count() : strides_of(input.dims())[axis]) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    inputs[0].read(offset, out);
    if (!shifts_) {
      factors_ = floats_of(inputs[1]);
      shifts_ = floats_of(inputs[2]);
    }
    const float* factors = factors_.data<float>();
    const float* shifts = shifts_.data<float>();
    const auto channels = static_cast<size_t>(factors_.count());
    float* x = reinterpret_cast<float*>(out.data());
    uint64_t at = offset / sizeof(float);
    for (size_t left = out.size() / sizeof(float); left > 0;) {
      const size_t channel = at / run_ % channels;
      const size_t count = std::min<uint64_t>(left, run_ == 1 ? channels - channel : run_ - at % run_);
      if (run_ == 1) {  // The channels are the last axis.
        for (size_t i = 0; i < count; ++i) x[i] = (x[i] + shifts[channel + i]) * factors[channel + i];
      } else {
        const float shift = shifts[channel];
        const float factor = factors[channel];
        for (size_t i = 0; i < count; ++i) x[i] = (x[i] + shift) * factor;
      }
      x += count;
      at += count;
      left -= count;
    }
    if (offset + out.size() == byte_size) factors_ = shifts_ = {};
  }
  bool same_step(const Recipe& other) const override {
    const auto* scaled = dynamic_cast<const Scaled*>(&other);
    return scaled && scaled->run_ == run_;
  }

 private:
  static Array floats_of(const Constant& constant) { return constant.load().cast(DType::FLOAT32); }

  uint64_t run_;  // How many neighbouring elements share a factor.
  // Kept until the last byte has been read, since a transpose reads in many short parts.
  mutable Array factors_, shifts_;
};

}  // namespace

Recipe::Recipe(uint64_t size, std::vector<Constant> operands) : byte_size(size), inputs(std::move(operands)) {
  for (const Constant& input : inputs) {
    read_cost = std::min<uint64_t>(read_cost + input.recipe_->read_cost, INT64_MAX);
    is_available = is_available && input.recipe_->is_available;
    is_scattered = is_scattered || (input.recipe_->is_scattered && input.byte_size() >= byte_size);
    depth = std::max(depth, input.recipe_->depth + 1);
  }
}

RecipePtr owned_recipe(Array array) { return std::make_shared<Owned>(std::move(array)); }

RecipePtr stored_recipe(SourceRange range) { return std::make_shared<Stored>(std::move(range)); }

RecipePtr deferred_recipe(uint64_t byte_size, std::vector<Constant> inputs,
                          std::function<Array(std::span<const Constant>)> compute) {
  return std::make_shared<Deferred>(byte_size, std::move(inputs), std::move(compute));
}

RecipePtr row_recipe(uint64_t byte_size, int64_t rows, std::vector<Constant> inputs,
                     std::function<Array(std::span<const Array>)> compute) {
  return std::make_shared<ByRows>(byte_size, rows, std::move(inputs), std::move(compute));
}

RecipePtr cast_recipe(const Constant& input, DType dtype) { return std::make_shared<Cast>(input, dtype); }

RecipePtr scaled_recipe(const Constant& input, int64_t axis, const Constant& factors, const Constant& shifts) {
  return std::make_shared<Scaled>(input, axis, factors, shifts);
}

}  // namespace circlet
