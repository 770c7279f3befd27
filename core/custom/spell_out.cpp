#include "custom/spell_out.h"

#include "builder/builder.h"
#include "ops/entry.h"

namespace circlet {

bool can_spell_out(const Operation& operation) {
  if (operation.op != Op::CUSTOM || !operation.opaque_reason.empty()) return false;
  const ops::Entry* entry = ops::find_entry(operation.op, operation.custom_code);
  return entry && entry->spelled_out;
}

std::vector<Value> spell_out(const Operation& operation, std::vector<Value> inputs) {
  for (Value& x : inputs) {
    if (x && x.type().is_quantized()) x = make(Op::DEQUANTIZE, {x}, {DType::FLOAT32});
  }
  // A file's node may be one that the shape rule has given up on. The definition relies on that rule, as a kernel does.
  Conditions conditions;
  infer(operation, inputs, {}, conditions);
  return ops::find_entry(operation.op, operation.custom_code)->spelled_out({operation, inputs});
}

}  // namespace circlet
