#include "targets/bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/encoding.h"
#include "ops/traits.h"
#include "targets/forms.h"

namespace circlet::targets {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Range {
  double low = -kInfinity;
  double high = kInfinity;
  bool is_whole = false;

  double magnitude() const { return std::max(std::abs(low), std::abs(high)); }
};

Range whole(Interval interval) { return {static_cast<double>(interval.low), static_cast<double>(interval.high), true}; }

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high), a.is_whole && b.is_whole}; }

// Of a sum of up to `count` terms.
Range times(Range x, double count) {
  return {x.low < 0 ? x.low * count : 0, x.high > 0 ? x.high * count : 0, x.is_whole};
}

Range product_of(Range a, Range b) {
  const double most = std::max(a.magnitude(), 1.0) * std::max(b.magnitude(), 1.0);
  return {a.low >= 0 && b.low >= 0 ? 0 : -most, most, a.is_whole && b.is_whole};
}

Range range_of(DType dtype) {
  if (is_float(dtype) || (!is_integer(dtype) && dtype != DType::BOOL)) return {};
  return bit_width(dtype) == 64 ? Range{.is_whole = true} : whole(exact_range(dtype));
}

Range range_of(const Constant& constant) {
  constexpr int64_t kMostRead = 1 << 22;
  if (constant.count() > kMostRead || !constant.is_available()) return range_of(constant.dtype());
  Range range{kInfinity, -kInfinity, true};
  for (const double number : constant.to_vector<double>())
    range = hull(range, {number, number, number == std::floor(number)});
  return range;
}

// Open sizes are computed in 32 bits.
Range range_of(const Shape& sizes) {
  Range range{kInfinity, -kInfinity, true};
  for (const Size& size : sizes) {
    const Interval own = bounds(size);
    range = hull(range, whole(size.is_constant() ? own
                                                 : Interval{std::max<int64_t>(own.low, INT32_MIN),
                                                            std::min<int64_t>(own.high, INT32_MAX)}));
  }
  return range;
}

double most_elements(Value x) {
  return x.has_rank() ? std::max<double>(static_cast<double>(bounds(product(x.shape())).high), 1) : kInfinity;
}

Range dequantized_range(const Type& stored) {
  if (!stored.is_quantized() ||
      std::ranges::any_of(stored.quantization->scales, [](float scale) { return scale != 1; }))
    return {};
  const Interval levels = stored_range(stored.dtype);
  const auto [least, most] = std::ranges::minmax(stored.quantization->zero_points);
  return whole({levels.low - most, levels.high - least});
}

Range activated(Range x, Activation activation) {
  if (activation == Activation::NONE) return x;
  return activation == Activation::RELU ? Range{std::max(x.low, 0.0), std::max(x.high, 0.0), x.is_whole} : Range();
}

// It gives up after a fixed number of nodes, so that the work stays linear in the graph.
class Search {
 public:
  Range range(Value x) {
    if (x.type().is_quantized()) return {};
    const Range of_type = range_of(x.dtype());
    if (x.dtype() == DType::BOOL || !(is_float(x.dtype()) || is_integer(x.dtype()))) return of_type;
    if (x.constant()) return range_of(*x.constant());
    if (x.elements() && is_integer(x.dtype())) return range_of(*x.elements());
    if (!x.producer() || nodes_left_ == 0) return of_type;
    --nodes_left_;
    const Range found = activated(from_operands(*x.producer(), x), x.producer()->activation());
    // Beyond its type, an integer wraps around. NaN fails this too.
    const bool fits = found.low >= of_type.low && found.high <= of_type.high;
    return fits ? Range{found.low, found.high, found.is_whole || of_type.is_whole} : of_type;
  }

 private:
  Range all_data(const Node& node) {
    Range all{kInfinity, -kInfinity, true};
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i) && is_data_input(node.op, i)) all = hull(all, range(node.input(i)));
    }
    return all;
  }

  Range of_binary(const Node& node) {
    // A constant is usually second, and should not be lost to the limit.
    const Range b = range(node.input(1));
    const Range a = range(node.input(0));
    const bool is_whole = a.is_whole && b.is_whole;
    switch (node.op) {
      case Op::ADD:
        return {a.low + b.low, a.high + b.high, is_whole};
      case Op::SUB:
        return {a.low - b.high, a.high - b.low, is_whole};
      case Op::MUL:
        return product_of(a, b);
      case Op::MINIMUM:
        return {std::min(a.low, b.low), std::min(a.high, b.high), is_whole};
      case Op::MAXIMUM:
        return {std::max(a.low, b.low), std::max(a.high, b.high), is_whole};
      case Op::FLOOR_MOD:
        return hull(whole({0, 0}), {b.low, b.high, is_whole});
      default:
        return product_of(a, b.low >= 0 ? whole({0, 1}) : whole({-1, 1}));
    }
  }

  Range of_layer(const Node& node) {
    const Value weights = node.input(1);
    const double terms =
        most_elements(weights) / static_cast<double>(std::max<int64_t>(bounds(node.output().size(-1)).low, 1));
    const Range sum = times(product_of(range(weights), range(node.input(0))), terms);
    const Range bias = node.input(2) ? range(node.input(2)) : whole({0, 0});
    return {sum.low + bias.low, sum.high + bias.high, sum.is_whole && bias.is_whole};
  }

  Range from_operands(const Node& node, Value result) {
    const Value x = node.input(0);
    const Range positions{0, x ? std::min<double>(most_elements(x), INT32_MAX) : 0, true};
    switch (node.op) {
      using enum Op;
      case ADD:
      case SUB:
      case MUL:
      case FLOOR_MOD:
      case MINIMUM:
      case MAXIMUM:
        return of_binary(node);
      case DIV:
      case FLOOR_DIV:
        return is_float(result.dtype()) ? Range() : of_binary(node);
      case FULLY_CONNECTED:
      case CONV_2D:
      case DEPTHWISE_CONV_2D:
        return result.has_rank() ? of_layer(node) : Range();
      case SUM:
      case CUMSUM:
        return times(range(x), most_elements(x));
      case SCATTER_ND:
        return times(range(node.input(1)), most_elements(x));
      case ARG_MAX:
      case ARG_MIN:
      case WHERE:
        return positions;
      case TOPK_V2:
        return result == node.output(1) ? positions : range(x);
      case ROUND:
      case FLOOR:
      case CEIL: {
        const Range real = range(x);
        return {std::floor(real.low), std::ceil(real.high), true};
      }
      case CAST: {
        const Range source = range(x);
        return bit_width(result.dtype()) == 16 && is_float(result.dtype())
                   ? Range()
                   : Range{std::floor(source.low), std::ceil(source.high), source.is_whole};
      }
      case DEQUANTIZE:
        return dequantized_range(x.type());
      case ABS:
      case NEG:
        return product_of(range(x), whole({-1, 1}));
      case RELU:
        return activated(range(x), Activation::RELU);
      case SELECT:
      case SELECT_V2:
      case REDUCE_MAX:
      case REDUCE_MIN:
        return all_data(node);
      default:
        return only_moves(node.op) ? hull(all_data(node), whole({0, 0})) : Range();
    }
  }

  int nodes_left_ = 64;
};

}  // namespace

bool is_whole_within(Value x, Interval allowed) {
  const Range range = Search().range(x);
  return range.is_whole && range.low >= static_cast<double>(allowed.low) &&
         range.high <= static_cast<double>(allowed.high);
}

Interval exact_range(DType dtype) {
  if (dtype == DType::BOOL) return {0, 1};
  if (dtype == DType::FLOAT32) return {-kExactInFloat, kExactInFloat};
  return is_integer(dtype) ? stored_range(dtype) : Interval{0, 0};
}

}  // namespace circlet::targets
