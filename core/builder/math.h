// Arithmetic on values, so that a lowering or a rule reads as its formula: relu(x) + log(1 + exp(-abs(x))).
#pragma once

#include "builder/builder.h"

namespace circlet {

// A value, or a number that takes the element type of the other operand.
struct Operand {
  Operand(Value given) : value(given) {}  // NOLINT(google-explicit-constructor)
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T given) : number(static_cast<double>(given)) {}  // NOLINT(google-explicit-constructor)

  Value like(Value other) const { return number ? scalar_like(other, *number) : value; }

  Value value;
  std::optional<double> number;
};

inline Value binary(Op op, Operand a, Operand b) { return make(op, {a.like(b.value), b.like(a.value)}); }

inline Value operator+(Operand a, Operand b) { return binary(Op::ADD, a, b); }
inline Value operator-(Operand a, Operand b) { return binary(Op::SUB, a, b); }
inline Value operator*(Operand a, Operand b) { return binary(Op::MUL, a, b); }
inline Value operator/(Operand a, Operand b) { return binary(Op::DIV, a, b); }
inline Value operator-(Value x) { return make(Op::NEG, {x}); }
inline Value floor_div(Value a, Operand b) { return binary(Op::FLOOR_DIV, a, b); }
inline Value floor_mod(Value a, Operand b) { return binary(Op::FLOOR_MOD, a, b); }
inline Value pow(Value a, Operand b) { return binary(Op::POW, a, b); }
inline Value minimum(Operand a, Operand b) { return binary(Op::MINIMUM, a, b); }
inline Value maximum(Operand a, Operand b) { return binary(Op::MAXIMUM, a, b); }
inline Value clip(Value x, Operand low, Operand high) { return minimum(maximum(x, low), high); }

inline Value equal(Operand a, Operand b) { return binary(Op::EQUAL, a, b); }
inline Value not_equal(Operand a, Operand b) { return binary(Op::NOT_EQUAL, a, b); }
inline Value less(Operand a, Operand b) { return binary(Op::LESS, a, b); }
inline Value less_equal(Operand a, Operand b) { return binary(Op::LESS_EQUAL, a, b); }
inline Value greater(Operand a, Operand b) { return binary(Op::GREATER, a, b); }
inline Value greater_equal(Operand a, Operand b) { return binary(Op::GREATER_EQUAL, a, b); }
inline Value logical_and(Value a, Value b) { return make(Op::LOGICAL_AND, {a, b}); }
inline Value logical_not(Value x) { return make(Op::LOGICAL_NOT, {x}); }
inline Value select(Value condition, Operand a, Operand b) {
  return make(Op::SELECT_V2, {condition, a.like(b.value), b.like(a.value)});
}

inline Value abs(Value x) { return make(Op::ABS, {x}); }
inline Value exp(Value x) { return make(Op::EXP, {x}); }
inline Value log(Value x) { return make(Op::LOG, {x}); }
inline Value sqrt(Value x) { return make(Op::SQRT, {x}); }
inline Value rsqrt(Value x) { return make(Op::RSQRT, {x}); }
inline Value square(Value x) { return make(Op::SQUARE, {x}); }
inline Value sin(Value x) { return make(Op::SIN, {x}); }
inline Value cos(Value x) { return make(Op::COS, {x}); }
inline Value tanh(Value x) { return make(Op::TANH, {x}); }
inline Value floor(Value x) { return make(Op::FLOOR, {x}); }
inline Value ceil(Value x) { return make(Op::CEIL, {x}); }
inline Value round(Value x) { return make(Op::ROUND, {x}); }
inline Value relu(Value x) { return make(Op::RELU, {x}); }
inline Value sigmoid(Value x) { return make(Op::LOGISTIC, {x}); }
// Along the last axis.
inline Value softmax(Value x) { return make({Op::SOFTMAX, {{"beta", 1.0}}}, {x}); }

inline Value cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return make({Op::CAST, {{"in_data_type", x.dtype()}, {"out_data_type", dtype}}}, {x});
}

// `op` is SUM, MEAN, REDUCE_MAX or the like.
inline Value reduce(Op op, Value x, Dims axes, bool keep_dims) {
  for (int64_t& axis : axes) axis = normalized_axis(axis, x.rank());
  return make({op, {{"keep_dims", keep_dims}}}, {x, integers(x.graph(), axes)});
}

inline Value batch_matmul(Value a, Value b, bool transpose_a = false, bool transpose_b = false) {
  return make({Op::BATCH_MATMUL, {{"adjoint_lhs", transpose_a}, {"adjoint_rhs", transpose_b}}}, {a, b});
}

// x . weights^T + bias over the last axis, with weights as [outputs, inputs]. The bias may be empty.
inline Value fully_connected(Value x, Value weights, Value bias = {}) {
  return make({Op::FULLY_CONNECTED, {{"keep_num_dims", x.rank() != 2}}}, {x, weights, bias});
}

}  // namespace circlet
