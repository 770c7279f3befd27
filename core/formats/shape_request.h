// The shapes that the user asks for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace circlet {

// A number, a symbol, or with neither, `?`.
struct RequestedSize {
  int64_t size = -1;
  std::string symbol;

  bool operator==(const RequestedSize&) const = default;
};

struct RequestedShape {
  std::string tensor;  // May be empty if there is only one to choose from.
  std::vector<RequestedSize> sizes;
};

// The size of a named dimension.
using RequestedDim = std::pair<std::string, int64_t>;

struct ShapeRequest {
  std::vector<RequestedShape> input_shapes;
  std::vector<RequestedDim> dims;
  std::vector<RequestedShape> output_shapes;

  bool empty() const { return input_shapes.empty() && output_shapes.empty() && dims.empty(); }
};

// Takes a shape as people type it: 1,3,224,224 or 1x3x224x224 or [batch, 3, ?, -1] or (1, 3). Throws UsageError.
std::vector<RequestedSize> parse_shape(std::string_view text);

// Where `name` is among `names`, which are of this `kind`: "input" or "output". The error lists the right names.
size_t find_tensor(const std::string& name, const std::vector<std::string>& names, std::string_view kind);

}  // namespace circlet
