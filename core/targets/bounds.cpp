#include "targets/bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/traits.h"
#include "targets/forms.h"

namespace circlet::targets {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

double bound_of(const Size& size) {
  const Interval range = bounds(size);
  return std::max(std::abs(static_cast<double>(range.low)), std::abs(static_cast<double>(range.high)));
}

double bound_of(const Constant& constant) {
  constexpr int64_t kMostRead = 1 << 22;
  if (constant.count() > kMostRead || !constant.is_available()) return kUnbounded;
  double bound = 0;
  for (const double number : constant.to_vector<double>()) bound = number == std::floor(number) ? std::max(bound, std::abs(number)) : kUnbounded;
  return bound;
}

double bound_of(DType dtype) {
  if (dtype == DType::BOOL) return 1;
  return is_float(dtype) ? kUnbounded : std::exp2(bit_width(dtype));
}

// It gives up after a fixed number of nodes, so that the work stays linear in the graph.
class Search {
 public:
  double bound(Value x) {
    if (x.type().is_quantized()) return kUnbounded;
    const double of_type = bound_of(x.dtype());
    if (x.dtype() == DType::BOOL) return of_type;
    if (x.constant()) return std::min(of_type, bound_of(*x.constant()));
    if (const Shape* sizes = x.elements(); sizes && !is_float(x.dtype())) {
      // Sizes are computed in 32 bits.
      const auto larger = [](double most, const Size& size) { return std::max(most, size.is_constant() ? bound_of(size) : std::min<double>(bound_of(size), INT32_MAX)); };
      return std::ranges::fold_left(*sizes, 0.0, larger);
    }
    if (!x.producer() || nodes_left_ == 0) return of_type;
    --nodes_left_;
    return std::min(of_type, from_operands(*x.producer(), x));
  }

 private:
  double largest_data(const Node& node) {
    double most = 0;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i) && is_data_input(node.op, i)) most = std::max(most, bound(node.input(i)));
    }
    return most;
  }

  double clamped(const Node& node) {
    const Node* floor = node.input(0).producer();
    const bool is_relu = floor && (floor->op == Op::RELU || floor->activation() == Activation::RELU);
    const bool is_clamp = is_relu || (floor && floor->op == Op::MAXIMUM && floor->input(1).constant());
    if (node.op != Op::MINIMUM || !node.input(1).constant() || !is_clamp || is_float(node.output().dtype())) return largest_data(node);
    return std::max(bound(node.input(1)), is_relu ? 0 : bound(floor->input(1)));
  }

  double from_operands(const Node& node, Value result) {
    const Value x = node.input(0);
    const auto count_of = [](Value y) { return y.has_rank() ? bound_of(product(y.shape())) : kUnbounded; };
    const auto last_size = [&] { return x.has_rank() ? bound_of(x.size(-1)) : kUnbounded; };
    switch (node.op) {
      using enum Op;
      case ADD:
      case SUB:
        return bound(x) + bound(node.input(1));
      case MUL:
        return std::max(bound(x), 1.0) * std::max(bound(node.input(1)), 1.0);
      case DIV:
      case FLOOR_DIV:
        return is_float(x.dtype()) ? kUnbounded : bound(x);
      case FLOOR_MOD:
        return is_float(x.dtype()) ? kUnbounded : bound(node.input(1));
      case MINIMUM:
        return clamped(node);
      case SUM:
      case CUMSUM:
        return std::max(bound(x), 1.0) * count_of(x);
      case SCATTER_ND:
        return std::max(bound(node.input(1)), 1.0) * count_of(x);
      case ARG_MAX:
      case ARG_MIN:
      case WHERE:
        return std::min<double>(count_of(x), INT32_MAX);
      case TOPK_V2:
        return result == node.output(1) ? last_size() : bound(x);
      case CAST:
        // A negative number wraps around in an unsigned type.
        return result.dtype() == DType::UINT8 || result.dtype() == DType::UINT16 || result.dtype() == DType::UINT32 || result.dtype() == DType::UINT64 ? kUnbounded : bound(x);
      case ABS:
      case NEG:
      case RELU:
      case MAXIMUM:
      case SELECT:
      case SELECT_V2:
      case REDUCE_MAX:
      case REDUCE_MIN:
        return largest_data(node);
      default:
        return only_moves(node.op) ? largest_data(node) : kUnbounded;
    }
  }

  int nodes_left_ = 200;
};

}  // namespace

double magnitude_bound(Value x) { return Search().bound(x); }

}  // namespace circlet::targets
