#include "verify/verification.h"

#include <cmath>

#include "run/inputs.h"
#include "verify/layers.h"
#include "verify/noise.h"
#include "verify/ports.h"
#include "verify/wording.h"

namespace circlet {
namespace {

using Outcome = OutputVerdict::Outcome;
using Verdict = VerifyReport::Verdict;

// An output, or an inner tensor behind one, as the two sides have computed it.
struct Reading {
  Array expected, held;  // Empty if a side does not have it.
  Judgement judgement;
  bool varies = false;

  bool is_complete() const { return expected && held; }
  bool differs() const { return is_complete() && !judgement.agrees(); }
};

// Another runtime rounds each float16 result, where Circlet computes in float32.
bool computes_in_half_precision(const Model& model) {
  return std::ranges::any_of(model.source_tensors, [](const SourceTensor& tensor) {
    return tensor.dtype.ends_with("float16") && tensor.value && tensor.value.producer();
  });
}

// One of the two models, and what runs it.
class Contender {
 public:
  Contender(const Trial& trial, std::unique_ptr<Runner> outside, const Progress& progress)
      : trial_(trial), circlet_(circlet_runner(*trial.model, progress)), outside_(std::move(outside)) {}

  Runner& circlet() const { return *circlet_; }
  Runner& for_outputs() const { return outside_ ? *outside_ : *circlet_; }
  Runner& for_inner_tensors() const { return for_outputs().facts.has_inner_tensors ? for_outputs() : *circlet_; }

  // The values of `outputs`, and then those of `inner`.
  Task<std::vector<Array>> run(std::vector<Output> outputs, std::vector<Output> inner) const {
    if (for_outputs().facts.has_inner_tensors) outputs.append_range(std::exchange(inner, {}));
    std::vector<Array> values = co_await for_outputs().run(trial_.inputs, outputs);
    if (!inner.empty()) values.append_range(co_await circlet_->run(trial_.inputs, inner));
    co_return values;
  }

 private:
  const Trial& trial_;
  std::unique_ptr<Runner> circlet_, outside_;
};

class Verification {
 public:
  explicit Verification(Comparison& comparison)
      : given_(comparison),
        source_(comparison.source),
        candidate_(std::move(comparison.candidate), {}, comparison.kind == Comparison::Candidate::Graph),
        reference_(source_, std::move(comparison.reference_runner), comparison.progress),
        result_(candidate_, std::move(comparison.candidate_runner), comparison.progress),
        inputs_(pair_ports(*source_.model, *candidate_.model, Side::Input, comparison.changes)) {
    findings_ = {.source_format = source_.model->format,
                 .is_file = comparison.kind != Comparison::Candidate::Graph,
                 .reference = reference_.for_outputs().facts,
                 .result = result_.for_outputs().facts};
    report_.adapted = comparison.adapted;
    report_.adapted.append_range(inputs_.assumptions);
    pair_outputs();
  }

  Task<VerifyReport> run() {
    co_await read_outputs();
    if (!any_differs() && !any_varies() && given_.second_inputs) {
      source_.inputs = given_.second_inputs();
      co_await read_outputs();
    }
    if (any_differs()) {
      try {
        findings_.layers = co_await compare_layers();
      } catch (const Error& error) {
        findings_.layer_failure = error.what();
      }
      if (findings_.layers && !findings_.layers->first_difference && !given_.tolerance) allow_for_noise();
    }
    co_return conclude();
  }

 private:
  double tolerance() const {
    constexpr double kSingle = 1e-3, kHalf = 1e-2;
    const bool is_independent = findings_.reference.kind != Runner::Kind::Circlet;
    const bool has_half_output = std::ranges::any_of(outputs_, [](const TensorPair& pair) {
      return (is_float(pair.source.dtype()) && bit_width(pair.source.dtype()) == 16) ||
             pair.holder.dtype() == DType::FLOAT16;
    });
    const bool is_half = has_half_output || (is_independent && computes_in_half_precision(*source_.model));
    return given_.tolerance.value_or(is_half ? kHalf : kSingle);
  }

  // Tighter than that of the outputs, since later layers can magnify an error.
  double layer_tolerance() const {
    constexpr double kShare = 0.1, kHalfRounding = 4e-3;
    return std::max(tolerance() * kShare, computes_in_half_precision(*source_.model) ? kHalfRounding : 0);
  }

  void pair_outputs() {
    const std::vector<Output>& originals = source_.model->main().outputs();
    const std::vector<Output>& ports = candidate_.model->main().outputs();
    if (ports.empty()) fail("the converted model has no outputs to compare");
    const PortPairing pairing = pair_ports(*source_.model, *candidate_.model, Side::Output, given_.changes);
    report_.adapted.append_range(pairing.assumptions);
    size_t inner_outputs = 0;
    for (size_t i = 0; i < ports.size(); ++i) {
      const std::optional<size_t> position = pairing.source_positions[i];
      // Another tool may have made an inner tensor an output.
      const Output original = position ? originals[*position] : Output{ports[i].name, source_.computed(ports[i].name)};
      if (!original.value) fail("the converted model has the output '", ports[i].name, "', which the source lacks");
      if (!position) ++inner_outputs;
      TensorPair& pair = outputs_.emplace_back(original.name, original.value, ports[i].value);
      for (const InterfaceChange& change : given_.changes) {
        if (change.side == Side::Output && change.position == position)
          pair.changes.push_back({Side::Output, 0, change.what});
      }
    }
    for (size_t position = 0; position < originals.size(); ++position) {
      if (!std::ranges::contains(pairing.source_positions, position)) lacking_.push_back(originals[position].name);
    }
    is_cut_ = inner_outputs >= lacking_.size();
    all_ = all_pairs(source_, *candidate_.model, outputs_);
    if (!given_.tolerance) behind_ = pairs_behind(outputs_, all_);
    readings_.resize(outputs_.size() + behind_.size());
  }

  void feed_candidate() {
    candidate_.inputs.clear();
    for (size_t i = 0; i < inputs_.source_positions.size(); ++i) {
      const Value input = candidate_.model->main().inputs()[i];
      const std::optional<size_t> position = inputs_.source_positions[i];
      if (!position) fail("the converted model has the input '", input.name(), "', which the source lacks");
      candidate_.inputs.push_back(value_for(input, *position));
    }
  }

  // Both sides get the numbers that the coarser one can hold, so this may round the source's input too.
  Array value_for(Value input, size_t position) {
    Array& original = source_.inputs[position];
    const Type& type = source_.model->main().inputs()[position].type();
    const auto adapted = [&](const Array& array) {
      const Array encoded = encoded_as(array, type, input.type());
      return encoded.rank() == 0 && input.type().shape == Shape{1} ? encoded.reshaped({1}) : encoded;
    };
    const bool is_raw = change_to<InterfaceChange::Normalized>(given_.changes, Side::Input, position) != nullptr;
    const Array reals = is_raw ? real_values(original, type) : original;
    const Array changed = adapted(to_changed_port(given_.changes, Side::Input, position, reals));
    // A file may have been made with other options than the record is for, so a change counts only where it fits.
    const bool follows_record = fits(changed, input.type());
    const Array fed = follows_record ? changed : adapted(original);
    if (is_float(reals.dtype()) && input.dtype() != DType::FLOAT32 && !input.type().is_per_axis()) {
      Array held = real_values(fed, input.type());
      if (follows_record) held = to_source_port(given_.changes, Side::Input, position, held);
      original = encoded_as(held.reshaped(original.dims()), {held.dtype()}, type);
    }
    return fed;
  }

  // Works out the form of an output of the user's file from its shape.
  void adapt_output(TensorPair& pair, const Array& expected, const Array& held) {
    if (pair.in_source_form(held).dims() != expected.dims() && held.dims() == expected.dims()) pair.changes.clear();
    if (!pair.changes.empty()) return;
    if (expected.rank() == 0 && held.dims() == Dims{1})
      pair.changes.push_back({Side::Output, 0, InterfaceChange::AxisAdded()});
    const Permutation order = channels_last(expected.rank());
    if (order.empty() || permuted(expected.dims(), order) != held.dims()) return;
    const TensorPair moved{pair.name, pair.source, pair.holder, {transposed_holder(order)}};
    // Where the shape fits both ways, only a file whose inputs have their channels last is given the choice.
    const bool has_such_inputs = std::ranges::any_of(inputs_.source_positions, [&](std::optional<size_t> position) {
      return position && recorded_order(given_.changes, Side::Input, *position) == order;
    });
    const auto gap = [&](const TensorPair& form) { return judge(form, expected, held, 0).difference.largest_gap; };
    if (held.dims() == expected.dims() && !(has_such_inputs && gap(moved) < gap(pair))) return;
    pair = moved;
    report_.adapted.push_back(cat("The output '", pair.name, "' has its channels last in the file."));
  }

  const TensorPair& pair_at(size_t index) const {
    return index < outputs_.size() ? outputs_[index] : behind_[index - outputs_.size()];
  }

  Task<bool> read_outputs() {
    feed_candidate();
    const auto tensors = [](const TensorPairs& pairs, Value TensorPair::* side) {
      std::vector<Output> list;
      for (const TensorPair& pair : pairs) list.push_back({pair.name, pair.*side});
      return list;
    };
    const std::vector<Array> expected =
        co_await reference_.run(tensors(outputs_, &TensorPair::source), tensors(behind_, &TensorPair::source));
    const std::vector<Array> held =
        co_await result_.run(candidate_.model->main().outputs(), tensors(behind_, &TensorPair::holder));
    for (size_t i = 0; i < readings_.size(); ++i) {
      const Array previous = std::exchange(readings_[i], {expected[i], held[i]}).expected;
      Reading& reading = readings_[i];
      if (!reading.is_complete()) continue;
      if (i < outputs_.size() && given_.kind == Comparison::Candidate::File)
        adapt_output(outputs_[i], expected[i], held[i]);
      reading.judgement = judge(pair_at(i), expected[i], held[i], tolerance());
      reading.varies = !pair_at(i).source.constant() && varies(reading, previous);
    }
    all_ = all_pairs(source_, *candidate_.model, outputs_);
    co_return true;
  }

  // An output that is the same everywhere still tells something if it has changed with the inputs. Where those cannot
  // be changed, so does one float other than 0 or 1, which can be right only by being computed rightly.
  bool varies(const Reading& reading, const Array& previous) const {
    const auto [low, high] = std::pair(reading.judgement.difference.low, reading.judgement.difference.high);
    const double change = previous ? compare(previous, reading.expected).largest_gap : 0;
    const bool is_one_float = reading.expected.count() == 1 && is_float(reading.expected.dtype()) && low == high;
    return low < high || (change > 0 && std::isfinite(change)) ||
           (!given_.second_inputs && is_one_float && low != 0 && std::abs(low) != 1);
  }

  std::span<const Reading> output_readings() const { return std::span(readings_).first(outputs_.size()); }
  bool any_differs() const { return std::ranges::any_of(readings_, &Reading::differs); }
  bool any_varies() const { return std::ranges::any_of(output_readings(), &Reading::varies); }

  Task<LayerFindings> compare_layers() const {
    const auto check = [&](const Trial& model, Runner& reference, const TensorPairs& pairs) {
      return check_layers({source_, model, reference, pairs, layer_tolerance(), given_.progress});
    };
    Runner& reference = reference_.for_inner_tensors();
    LayerFindings layers = co_await check(candidate_, reference, all_);
    if (layers.first_difference || layers.swamped == 0 || &reference == &reference_.circlet()) co_return layers;

    // Another runtime's noise may swamp a fused layer, as in a sigmoid's far tail. That can still be checked in two
    // steps: the source's nodes one by one against the runtime, and the fused layer against those.
    const TensorPairs own = all_pairs(source_, *source_.model, {});
    const LayerFindings lowering = co_await check(source_, reference, own);
    const LayerFindings rewrites = co_await check(candidate_, reference_.circlet(), all_);
    layers.first_difference = lowering.first_difference ? lowering.first_difference : rewrites.first_difference;
    if (!layers.first_difference && lowering.swamped + rewrites.swamped == 0)
      layers.agreeing += std::exchange(layers.swamped, 0);
    co_return layers;
  }

  void allow_for_noise() {
    std::vector<NoiseQuery> queries;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (readings_[i].differs()) queries.push_back({outputs_[i].source, &readings_[i].judgement});
    }
    const bool is_on_circlet_alone =
        findings_.reference.kind == Runner::Kind::Circlet && findings_.result.kind == Runner::Kind::Circlet;
    NoiseMeter(source_, *candidate_.model, is_on_circlet_alone, given_.progress).measure_rounding(queries);
  }

  // Whether the inner tensors came from the same two runners as the outputs, and so are evidence of the same worth.
  bool has_own_inner_tensors() const {
    return findings_.reference.has_inner_tensors && findings_.result.has_inner_tensors;
  }

  // A class that stays the same is still checked, if the scores that it comes from vary and agree.
  bool is_backed(const TensorPair& output) const {
    if (!has_own_inner_tensors()) return false;
    return std::ranges::any_of(pairs_behind({output}, behind_), [&](const TensorPair& pair) {
      const auto index = std::ranges::find(behind_, pair.source, &TensorPair::source) - behind_.begin();
      const Reading& reading = readings_[outputs_.size() + index];
      return reading.varies && (!reading.differs() || findings_.layers);
    });
  }

  OutputVerdict verdict_on(const TensorPair& pair, const Reading& reading) const {
    const Judgement& judgement = reading.judgement;
    OutputVerdict verdict{.name = pair.name, .outcome = Outcome::Uninformative, .tolerance = tolerance()};
    if (!reading.is_complete()) {
      verdict.note = reading.expected ? "the result's runtime did not return it" : "the reference has no values for it";
      return verdict;
    }
    const Difference& difference = judgement.difference;
    verdict.error = judgement.finite_error();
    verdict.tolerance = judgement.tolerance;
    if (std::isfinite(difference.share(judgement.limit())) &&
        judgement.limit() > judgement.tolerance * difference.magnitude)
      verdict.tolerance = difference.share(judgement.limit());
    if (judgement.noise > 0 && std::isfinite(difference.share(judgement.noise)))
      verdict.noise = difference.share(judgement.noise);

    const Dims dims = pair.in_source_form(reading.held).dims();
    if (dims != reading.expected.dims())
      verdict.note = cat("the shape is ", dims, ", and in the source ", reading.expected.dims());
    else if (!verdict.error)
      verdict.note = std::isinf(difference.largest_gap) ? "a NaN or an infinity is not matched" : "it should be all 0";

    const bool layers_vouch = has_own_inner_tensors() && findings_.layers && findings_.layers->swamped == 0;
    // The reference may have flushed to 0 what the result still tells apart.
    const auto range = judgement.noise > 0 && layers_vouch ? finite_range(reading.held) : std::nullopt;
    const bool result_varies = range && range->first < range->second;
    if (!judgement.agrees()) {
      verdict.outcome = Outcome::Differs;
    } else if (judgement.is_swamped() && !layers_vouch) {
      verdict.note = "rounding alone moves it too far for a comparison to tell anything";
    } else if (reading.varies || result_varies || is_backed(pair)) {
      verdict.outcome = Outcome::Same;
      if (judgement.noise > 0)
        verdict.note = "within the model's own noise";
      else if (!reading.varies)
        verdict.note = "constant, but what it is made from varies and matches";
    }
    return verdict;
  }

  VerifyReport conclude() {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      report_.outputs.push_back(verdict_on(outputs_[i], readings_[i]));
      const Judgement& judgement = readings_[i].judgement;
      const bool is_open =
          !readings_[i].is_complete() || (judgement.is_swamped() && report_.outputs[i].outcome != Outcome::Same);
      if (is_open) findings_.unjudged_outputs.push_back(outputs_[i].name);
      findings_.allows_for_noise |= judgement.noise > 0 && judgement.agrees();
    }
    for (const std::string& name : lacking_) {
      if (is_cut_)
        findings_.replaced_outputs.push_back(name);
      else
        report_.outputs.push_back({.name = name, .outcome = Outcome::Differs, .note = "the converted model lacks it"});
    }
    if (findings_.layers) report_.origin = findings_.layers->first_difference;

    const auto any = [&](Outcome outcome) {
      return std::ranges::contains(report_.outputs, outcome, &OutputVerdict::outcome);
    };
    const bool has_doubt = report_.origin || findings_.layer_failure || !findings_.unjudged_outputs.empty();
    report_.verdict = any(Outcome::Same) && !has_doubt ? Verdict::Verified : Verdict::Inconclusive;
    if (any(Outcome::Differs)) report_.verdict = Verdict::Differs;
    put_in_words(findings_, report_);
    return std::move(report_);
  }

  Comparison& given_;
  Trial& source_;
  Trial candidate_;
  Contender reference_, result_;
  PortPairing inputs_;
  TensorPairs outputs_, behind_, all_;
  std::vector<std::string> lacking_;  // The source's outputs that the candidate does not have.
  bool is_cut_ = false;               // It has inner tensors as outputs in their place.
  std::vector<Reading> readings_;     // Of `outputs_`, and then of `behind_`.
  Findings findings_;
  VerifyReport report_{};
};

}  // namespace

Task<VerifyReport> verify(Comparison comparison) {
  Verification verification(comparison);
  co_return co_await verification.run();
}

}  // namespace circlet
