// The ways in which a Constant's bytes come about. Only constant.cpp uses this.
#pragma once

#include "ir/constants/constant.h"

namespace circlet {

// The elements of an input at offset + index . strides, for every index within `dims`.
struct View {
  int64_t offset;
  Dims dims;
  Dims strides;

  bool operator==(const View&) const = default;
};

class Recipe {
 public:
  Recipe(uint64_t byte_size, std::vector<Constant> inputs);
  virtual ~Recipe() = default;

  virtual void read(uint64_t offset, std::span<std::byte> out) const = 0;
  // The bytes, if they are in memory already.
  virtual const Array* array() const { return nullptr; }
  virtual const SourceRange* range() const { return nullptr; }
  virtual const View* view() const { return nullptr; }
  virtual bool is_cast() const { return false; }
  // Whether it makes the same bytes as `other` would from the same inputs.
  virtual bool same_step(const Recipe& other) const { return this == &other; }

  // The same as array(), for an input.
  static const Array* array_of(const Constant& input) { return input.recipe_->array(); }

  uint64_t byte_size;
  std::vector<Constant> inputs;
  uint64_t read_cost = 0;
  bool is_available = true;
  bool is_scattered = false;
  int depth = 0;  // The longest chain of recipes beneath it.
};

using RecipePtr = std::shared_ptr<const Recipe>;

RecipePtr owned_recipe(Array array);
RecipePtr stored_recipe(SourceRange range);
RecipePtr deferred_recipe(uint64_t byte_size, std::vector<Constant> inputs,
                          std::function<Array(std::span<const Constant>)> compute);
RecipePtr row_recipe(uint64_t byte_size, int64_t rows, std::vector<Constant> inputs,
                     std::function<Array(std::span<const Array>)> compute);
RecipePtr cast_recipe(const Constant& input, DType dtype);
RecipePtr scaled_recipe(const Constant& input, int64_t axis, const Constant& factors, const Constant& shifts);
RecipePtr view_recipe(const Constant& input, View view);

}  // namespace circlet
