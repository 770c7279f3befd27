// QUANTIZE, DEQUANTIZE and FAKE_QUANT. Dropping a rounding changes the results, so most of these are on request.
#include "passes/match.h"

namespace circlet::passes {
namespace {

Rewrite bypass(const Node& node) { return node.input(0); }

// DEQUANTIZE(QUANTIZE(x)) -> x
Rewrite remove_round_trip(const Node& node) {
  const Node* quantize = made_by(node.input(0), Op::QUANTIZE);
  return quantize && is_float32(quantize->input(0)) ? quantize->input(0) : Value();
}

// QUANTIZE(DEQUANTIZE(q)) -> q, with the same parameters
Rewrite remove_exact_round_trip(const Node& node) {
  const Node* dequantize = made_by(node.input(0), Op::DEQUANTIZE);
  const bool is_exact = dequantize && node.output().type().is_quantized() && bit_width(node.output().dtype()) <= 16;
  return is_exact && same_encoding(dequantize->input(0).type(), node.output().type()) ? dequantize->input(0) : Value();
}

Rewrite remove_redundant_quantize(const Node& node) {
  const Value x = node.input(0);
  if (x.type().is_quantized() && same_encoding(x.type(), node.output().type())) return x;
  const Node* earlier = made_by(x, Op::QUANTIZE);
  return earlier ? remake(node, {earlier->input(0)}) : no_match;
}

// Of two QUANTIZE and DEQUANTIZE pairs after a matrix product, the first goes.
Rewrite remove_first_pair(const Node& node) {
  const Node* next = only_reader(node.output());
  const Node* dequantize = made_by(node.input(0), Op::DEQUANTIZE);
  const Node* quantize = dequantize ? made_by(dequantize->input(0), Op::QUANTIZE) : nullptr;
  const Node* source = quantize ? maker(quantize->input(0)) : nullptr;
  if (!next || next->op != Op::DEQUANTIZE || !source ||
      (source->op != Op::FULLY_CONNECTED && source->op != Op::BATCH_MATMUL))
    return no_match;
  return remake(node, {quantize->input(0)});
}

}  // namespace

Rules quantization_rules() {
  return {
      {.name = "remove_fakequant",
       .description = "Removes FAKE_QUANT",
       .stage = Stage::Recognize,
       .roots = {Op::FAKE_QUANT},
       .matcher = bypass,
       .changes_results = true},
      {.name = "remove_quantdequant",
       .description = "Removes a QUANTIZE and the DEQUANTIZE after it",
       .stage = Stage::Recognize,
       .roots = {Op::DEQUANTIZE},
       .matcher = remove_round_trip,
       .changes_results = true},
      {.name = "remove_qdq_for_mpo",
       .description = "Removes the first of two QUANTIZE and DEQUANTIZE pairs after a matrix product",
       .stage = Stage::Recognize,
       .roots = {Op::QUANTIZE},
       .matcher = remove_first_pair,
       .changes_results = true},
      {.name = "remove_redundant_quantize",
       .description = "Removes a QUANTIZE that changes nothing, or that another follows",
       .stage = Stage::Recognize,
       .roots = {Op::QUANTIZE},
       .matcher = remove_redundant_quantize,
       .changes_results = true},
      {.name = "remove_dequantquant",
       .description = "Removes a DEQUANTIZE and a QUANTIZE back to the same parameters",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::QUANTIZE},
       .matcher = remove_exact_round_trip},
  };
}

}  // namespace circlet::passes
