#include "verify/verification.h"

#include <cmath>

#include "run/inputs.h"
#include "verify/first_difference.h"
#include "verify/judge.h"

namespace circlet {
namespace {

using Outcome = OutputVerdict::Outcome;
using Verdict = VerifyReport::Verdict;

Verdict verdict_of(const std::vector<OutputVerdict>& outputs) {
  const auto any = [&](Outcome outcome) { return std::ranges::contains(outputs, outcome, &OutputVerdict::outcome); };
  if (any(Outcome::Differs)) return Verdict::Differs;
  return any(Outcome::Same) ? Verdict::Verified : Verdict::Inconclusive;
}

class Verification {
 public:
  Verification(Comparison& comparison, const Progress& progress)
      : reference_(comparison.reference),
        candidate_(std::move(comparison.candidate), {}, !comparison.candidate_is_file),
        changes_(comparison.changes),
        tolerance_(comparison.tolerance),
        progress_(progress) {
    if (ports().empty()) fail("the converted model has no outputs to compare");
    if (comparison.candidate_is_file) restore_origins();
    for (size_t i = 0; i < ports().size(); ++i) counterparts_.push_back(counterpart_of(i));
    previous_.resize(ports().size());
  }

  std::vector<OutputVerdict> compare_outputs() {
    feed_candidate();
    const Trial::Result expected = reference_.run(counterparts_, progress_);
    const Trial::Result actual = candidate_.run({}, progress_);
    std::vector<OutputVerdict> verdicts;
    for (size_t i = 0; i < ports().size(); ++i) {
      // An output that no node computes is an input or a constant.
      const Array& kept = expected.kept.at(counterparts_[i]);
      verdicts.push_back(compare_output(i, kept ? kept : expected.outputs.at(i), actual.outputs[i]));
    }
    for (size_t i = ports().size(); i < source_outputs().size(); ++i) {
      verdicts.push_back(
          {.name = source_outputs()[i].name, .outcome = Outcome::Differs, .note = "the converted model lacks it"});
    }
    return verdicts;
  }

  std::optional<FirstDifference> find_first_difference() const {
    return first_difference(reference_, candidate_, tolerance_, progress_);
  }

 private:
  const std::vector<Output>& ports() const { return candidate_.model->main().outputs(); }
  const std::vector<Output>& source_outputs() const { return reference_.model->main().outputs(); }

  // A file's tensors have their origins in their names, and its outputs have theirs in the record of changes.
  void restore_origins() const {
    for (Tensor& tensor : candidate_.model->main().all_tensors()) {
      if (tensor.producer && !reference_.computed(tensor.origin.name))
        tensor.origin = from_stored_name(tensor.origin.name);
    }
    for (const InterfaceChange& change : changes_) {
      const auto* transposed = std::get_if<InterfaceChange::Transposed>(&change.what);
      if (transposed && change.side == Side::Output && change.position < ports().size())
        ports()[change.position].value.tensor().origin.axis_order = transposed->order;
    }
  }

  // By position where it can be, since names may repeat. Another tool may have made an inner tensor an output.
  Value counterpart_of(size_t position) const {
    const std::string& name = ports()[position].name;
    const Value named = reference_.computed(name);
    if (position < source_outputs().size() && (source_outputs()[position].name == name || !named))
      return source_outputs()[position].value;
    if (!named) fail("the converted model has the output '", name, "', which the source lacks");
    return named;
  }

  // A file may have been made with other options than the record is for, so a change counts only where it fits.
  void feed_candidate() {
    const std::vector<Value>& inputs = candidate_.model->main().inputs();
    candidate_.inputs = reference_.inputs;
    for (size_t i = 0; i < std::min(inputs.size(), reference_.inputs.size()); ++i) {
      const Array changed = to_changed_port(changes_, Side::Input, i, reference_.inputs[i]);
      if (fits(changed, inputs[i].type())) candidate_.inputs[i] = changed;
    }
  }

  OutputVerdict compare_output(size_t position, const Array& expected, const Array& given) {
    const Value source = counterparts_[position];
    const Array restored = to_source_port(changes_, Side::Output, position, given);
    const Array& actual = restored.dims() == expected.dims() ? restored : given;
    const Judgement judgement = judge(expected, source.type(), actual, ports()[position].value.type(), tolerance_);

    // An output that is the same everywhere still tells something if it has changed with the inputs.
    const Array previous = std::exchange(previous_[position], expected);
    const double change = previous ? compare(previous, expected).largest_gap : 0;
    const bool varies = judgement.difference.low < judgement.difference.high || (change > 0 && std::isfinite(change));
    const Outcome if_agreeing = varies && !source.constant() ? Outcome::Same : Outcome::Uninformative;

    OutputVerdict verdict{.name = ports()[position].name,
                          .outcome = judgement.agrees ? if_agreeing : Outcome::Differs,
                          .error = judgement.finite_error(),
                          .tolerance = judgement.tolerance};
    if (expected.dims() != actual.dims())
      verdict.note = cat("the shape is ", actual.dims(), ", and in the source ", expected.dims());
    else if (!verdict.error)
      verdict.note = "a NaN or an infinity is not matched";
    return verdict;
  }

  const Trial& reference_;
  Trial candidate_;
  const InterfaceChanges& changes_;
  double tolerance_;
  const Progress& progress_;
  std::vector<Value> counterparts_;  // In the reference, for each output of the candidate.
  std::vector<Array> previous_;      // Their values in the run before.
};

// Gives the reference the outputs that the candidate was told to have.
void move_outputs(Model& reference, const InterfaceChanges& changes) {
  for (const InterfaceChange& change : changes) {
    const auto* moved = std::get_if<InterfaceChange::Moved>(&change.what);
    if (!moved) continue;
    const auto tensor = std::ranges::find(reference.source_tensors, moved->tensor, &SourceTensor::name);
    if (tensor != reference.source_tensors.end())
      reference.main().set_output(change.position, {tensor->name, tensor->value});
  }
}

}  // namespace

VerifyReport verify(Comparison comparison, const Progress& progress) {
  move_outputs(*comparison.reference.model, comparison.changes);
  Verification verification(comparison, progress);
  std::vector<OutputVerdict> outputs = verification.compare_outputs();
  if (verdict_of(outputs) == Verdict::Inconclusive) {
    comparison.reference.inputs = comparison.second_inputs();
    outputs = verification.compare_outputs();
  }
  const bool is_onnx = comparison.reference.model->format == Format::Onnx;
  VerifyReport report{
      .verdict = verdict_of(outputs),
      .compared = {is_onnx ? "the ONNX source as Circlet lowers it, before any rewrite"
                           : "the source model before any rewrite",
                   comparison.candidate_is_file ? "the converted file" : "the same model after the rewrites"},
      .outputs = outputs};
  if (report.verdict == Verdict::Differs) report.origin = verification.find_first_difference();
  return report;
}

}  // namespace circlet
