// Arithmetic on values, so that a lowering or a rule reads as its formula: relu(x) + log(1 + exp(-abs(x))).
#pragma once

#include "builder/builder.h"

namespace circlet {

// A value, or a number that takes the element type of the other operand.
template <class T>
concept Operand = std::same_as<T, Value> || std::is_arithmetic_v<T>;

inline Value binary(Op op, Value a, Value b) { return make(op, {a, b}); }
inline Value binary(Op op, Value a, double b) { return binary(op, a, scalar_like(a, b)); }
inline Value binary(Op op, double a, Value b) { return binary(op, scalar_like(b, a), b); }

inline Value operator+(Operand auto a, Operand auto b) { return binary(Op::ADD, a, b); }
inline Value operator-(Operand auto a, Operand auto b) { return binary(Op::SUB, a, b); }
inline Value operator*(Operand auto a, Operand auto b) { return binary(Op::MUL, a, b); }
inline Value operator/(Operand auto a, Operand auto b) { return binary(Op::DIV, a, b); }
inline Value operator-(Value x) { return make(Op::NEG, {x}); }
inline Value floor_div(Value a, Operand auto b) { return binary(Op::FLOOR_DIV, a, b); }
inline Value floor_mod(Value a, Operand auto b) { return binary(Op::FLOOR_MOD, a, b); }
inline Value pow(Value a, Operand auto b) { return binary(Op::POW, a, b); }
inline Value minimum(Operand auto a, Operand auto b) { return binary(Op::MINIMUM, a, b); }
inline Value maximum(Operand auto a, Operand auto b) { return binary(Op::MAXIMUM, a, b); }
inline Value clip(Value x, Operand auto low, Operand auto high) { return minimum(maximum(x, low), high); }

inline Value equal(Operand auto a, Operand auto b) { return binary(Op::EQUAL, a, b); }
inline Value not_equal(Operand auto a, Operand auto b) { return binary(Op::NOT_EQUAL, a, b); }
inline Value less(Operand auto a, Operand auto b) { return binary(Op::LESS, a, b); }
inline Value less_equal(Operand auto a, Operand auto b) { return binary(Op::LESS_EQUAL, a, b); }
inline Value greater(Operand auto a, Operand auto b) { return binary(Op::GREATER, a, b); }
inline Value greater_equal(Operand auto a, Operand auto b) { return binary(Op::GREATER_EQUAL, a, b); }
inline Value logical_and(Value a, Value b) { return make(Op::LOGICAL_AND, {a, b}); }
inline Value logical_not(Value x) { return make(Op::LOGICAL_NOT, {x}); }
inline Value select(Value condition, Value a, Value b) { return make(Op::SELECT_V2, {condition, a, b}); }
inline Value select(Value condition, Value a, double b) { return select(condition, a, scalar_like(a, b)); }
inline Value select(Value condition, double a, Value b) { return select(condition, scalar_like(b, a), b); }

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
