#include <cmath>

#include "ir/graph.h"
#include "support/limits.h"

namespace circlet {
namespace {

bool holds_numbers(const Tensor& tensor) {
  const DType dtype = tensor.type().dtype;
  return !tensor.type().is_quantized() && (is_float(dtype) || is_integer(dtype) || dtype == DType::BOOL);
}

std::optional<Shape> whole_numbers(const Constant& data) {
  if (!is_float(data.dtype())) return to_shape(data.to_vector<int64_t>());
  Shape elements;
  for (const double number : data.to_vector<double>()) {
    constexpr double kLargestExactFloat = 1 << 24;
    if (number != std::trunc(number) || std::abs(number) > kLargestExactFloat || (number == 0 && std::signbit(number)))
      return std::nullopt;
    elements.emplace_back(static_cast<int64_t>(number));
  }
  return elements;
}

}  // namespace

Tensor& Value::tensor() const {
  if (!tensor_) fail("a required input is missing");
  return *tensor_;
}

const Shape& Value::shape() const {
  const std::optional<Shape>& shape = type().shape;
  if (!shape) throw UnknownRank();
  return *shape;
}

Node* Value::producer_if(Op op) const { return tensor_ && producer() && producer()->op == op ? producer() : nullptr; }

const Constant* Value::constant() const {
  return tensor_ && tensor_->data && !tensor_->sparsity && !tensor_->is_variable ? &*tensor_->data : nullptr;
}

const Shape* Value::elements() const {
  if (!tensor_) return nullptr;
  if (std::exchange(tensor_->elements_pending, false)) {
    const Constant* data = constant();
    if (data && holds_numbers(*tensor_) && data->count() <= limits::kTrackedElements && data->is_available()) {
      tensor_->elements = whole_numbers(*data);
    }
  }
  return tensor_->elements ? &*tensor_->elements : nullptr;
}

std::optional<Dims> Value::integers() const {
  if (const Shape* known = elements(); known && is_fixed(*known)) return to_dims(*known);
  const Constant* data = constant();
  if (data && is_integer(dtype()) && !type().is_quantized() && data->is_available()) return data->to_vector<int64_t>();
  return std::nullopt;
}

std::optional<double> Value::scalar() const {
  const Constant* data = constant();
  if (!data || data->count() != 1 || !holds_numbers(*tensor_) || !data->is_available()) return std::nullopt;
  return data->to_vector<double>()[0];
}

}  // namespace circlet
