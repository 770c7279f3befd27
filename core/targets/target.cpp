#include "targets/target.h"

#include <algorithm>

namespace circlet {
namespace {

bool has_float_kernel(const targets::Backend& backend, Op op) {
  return std::ranges::any_of(backend.kernels, [&](const targets::Kernel& kernel) {
    return (kernel.kinds & targets::kFloat) != 0 && std::ranges::contains(kernel.ops, op);
  });
}

bool lacks(const Target& target, Format source, std::string_view name) {
  const std::optional<Op> op = op_named(name);
  // That leaves Erf, which not every runtime for Circle has. It stays only where a Circle or TFLite file has chosen it.
  if (!op) return !target.is_default() || target.format == Format::Tflite || source == Format::Onnx;
  if (target.is_default()) return target.format == Format::Tflite && is_circle_only(*op);
  // ONE imports a GRU, but drops its options.
  if (&target == &targets::one()) return !facts(*op).one_imports || op == Op::GRU;
  return !has_float_kernel(*target.runtime, *op);
}

}  // namespace

std::vector<const Target*> all_targets() {
  return {&targets::litert(), &targets::litert_gpu(), &targets::tflite_micro(), &targets::onert(), &targets::one()};
}

const Target& target_named(TargetName name) { return *all_targets().at(static_cast<size_t>(name)); }

TargetTraits traits_of(const Target& target, Format source) {
  TargetTraits traits{.lacks = [&target, source](std::string_view op) { return lacks(target, source, op); },
                      .needs_plain_weights = target.needs_plain_weights};
  if (target.format == Format::Tflite) traits.idle_rules = {"separate_tconv_activation"};
  return traits;
}

}  // namespace circlet
