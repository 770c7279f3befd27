// Making nodes. Types and shapes are inferred as a node is made, so an untyped value cannot exist.
//
// There are two ways in. make() and all that builds on it, such as `x * 2` and transpose(), ask for a *value*: if that
// is a constant, they give the constant and add no node. add_node() and remake() ask for a *node*, and always add one.
#pragma once

#include "builder/refine.h"

namespace circlet {

// `declared` is empty, or gives each result's element type and quantization. A shape in it fills in only the sizes
// that this node leaves unknown.
std::vector<Value> add_node(Graph& graph, Operation operation, std::vector<Value> inputs,
                            std::vector<Type> declared = {});
// A node in the place of `node`, with its origin, element types and quantization, on other inputs or options.
std::vector<Value> remake(const Node& node, std::vector<Value> inputs, std::optional<Operation> operation = {});

// The result of an operator, in the graph of its inputs: make({Op::SOFTMAX, {{"beta", 1.0}}}, {x}).
Value make(Operation operation, std::vector<Value> inputs);
// The same with the default options. It leaves the caller nothing to destroy, which keeps the download small.
Value make(Op op, std::initializer_list<Value> inputs);
// The same, with the element type and quantization of `encoding`.
Value make(Operation operation, std::vector<Value> inputs, const Type& encoding);
// The same for an operator with several results.
std::vector<Value> make_all(Operation operation, std::vector<Value> inputs, std::vector<Type> declared = {});

// A node of a file that has no shape rule, so that only the file can tell its results' types.
std::vector<Value> add_uninferred(Graph& graph, Operation operation, std::vector<Value> inputs,
                                  std::vector<Type> results);
// Stands for something that cannot be lowered.
std::vector<Value> add_opaque(Graph& graph, std::string name, std::string reason, std::vector<Value> inputs,
                              std::vector<Type> results);

// Whether a fold's results are small enough, next to its inputs, not to blow the file up.
bool is_worth_folding(std::span<const Value> inputs, std::span<const Type> results);

// Constants. Numbers are converted to `dtype`.
Value scalar(Graph& graph, double number, DType dtype = DType::FLOAT32);
inline Value scalar_like(Value x, double number) { return scalar(x.graph(), number, x.dtype()); }
Value integers(Graph& graph, const Dims& numbers, DType dtype = DType::INT32);
Value integers(Graph& graph, const Dims& numbers, Dims dims, DType dtype = DType::INT32);
// Lazy, so any size is free until it is written.
Value filled(Graph& graph, Dims dims, double number, DType dtype = DType::FLOAT32);

}  // namespace circlet
