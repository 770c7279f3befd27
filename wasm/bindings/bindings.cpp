// The facade, for the worker. wasm/src/worker/core.d.ts declares the same in TypeScript.
// Offsets and sizes cross as doubles, which are exact far beyond any file's size.
#include <emscripten/bind.h>

#include <cmath>

#include "api/json.h"
#include "api/session.h"
#include "arrays.h"
#include "host.h"
#include "last_quantization.h"
#include "one/config.h"
#include "runtime_jobs.h"
#include "support/window.h"

namespace circlet {
namespace {

// Null for bytes that the core holds itself.
val host_range(const SourceRange& range) {
  const auto* source = dynamic_cast<const HostSource*>(&unwindowed(*range.source));
  if (!source) return val::null();
  val result = val::object();
  result.set("reader", source->reader());
  result.set("offset", static_cast<double>(range.offset));
  result.set("length", static_cast<double>(range.length));
  return result;
}

val describe(const WritePlan::Piece& piece) {
  val needs = val::array();
  for (const SourceRange& range : piece.data.stored_ranges()) {
    if (const val need = host_range(range); !need.isNull()) needs.call<void>("push", need);
  }
  val result = val::object();
  result.set("offset", static_cast<double>(piece.offset));
  result.set("length", static_cast<double>(piece.data.byte_size()));
  const Dims& dims = piece.data.dims();
  const auto rows = std::ranges::find_if(dims, [](int64_t size) { return size > 1; });
  result.set("rows", static_cast<double>(rows == dims.end() ? 1 : *rows));
  result.set("untouched", piece.data.range() ? host_range(*piece.data.range()) : val::null());
  result.set("needs", needs);
  result.set("isScattered", piece.data.is_scattered());
  return result;
}

val describe(const OutputFile& file) {
  val pieces = val::array();
  for (const WritePlan::Piece& piece : file.plan.pieces()) pieces.call<void>("push", describe(piece));
  val result = val::object();
  result.set("name", file.name);
  result.set("size", static_cast<double>(file.plan.size()));
  result.set("pieces", pieces);
  return result;
}

val describe(const RunResult& run) {
  val operators = val::object();
  for (const auto& [name, spent] : run.operators) {
    val time = val::object();
    time.set("count", static_cast<double>(spent.count));
    time.set("milliseconds", spent.milliseconds);
    operators.set(name, time);
  }
  val result = val::object();
  result.set("inputs", arrays_to_host(run.inputs));
  result.set("outputs", arrays_to_host(run.outputs));
  result.set("randomInputs", val::array(run.random_inputs));
  result.set("kept", arrays_to_host(run.kept));
  result.set("milliseconds", run.milliseconds);
  result.set("operators", operators);
  return result;
}

template <class Request>
Parsed<Request> parsed_with_config(const std::string& text) {
  Parsed<Request> parsed = from_json<Request>(text);
  bool is_rewritten = true;
  if constexpr (requires { parsed.request.stage; }) is_rewritten = parsed.request.stage == ModelStage::Converted;
  if (is_rewritten) apply_config(parsed.request.options);
  return parsed;
}

template <class Report>
val json_with_warnings(Report report, const std::vector<ProblemInfo>& warnings) {
  if constexpr (requires { report.problems.has_value(); }) {
    if (!warnings.empty()) report.problems = warnings;
  } else {
    report.problems.append_range(warnings);
  }
  return val(to_json(report));
}

// A verification that may be waiting for one of the host's runtimes.
struct PausedVerification {
  std::map<std::string, OutsideRuntime> runtimes;  // By their option: "reference" or "runtime".
  std::vector<ProblemInfo> warnings;
  std::optional<Task<VerifyReport>> task;

  OutsideRuntime* add_runtime(const char* role, const val& given) {
    const val name = given[role];
    return name.isUndefined() ? nullptr : &runtimes.try_emplace(role, name.as<std::string>()).first->second;
  }

  // The `VerifyStep` of wasm/src/protocol.ts.
  val step() {
    val result = val::object();
    if (task.value().is_done()) result.set("report", json_with_warnings(task.value().result(), warnings));
    for (const auto& [role, runtime] : runtimes) {
      if (const std::optional<OutsideRuntime::Job>& job = runtime.job()) {
        result.set("role", role);
        result.set("job", job_to_host(*job));
      }
    }
    return result;
  }
};

class BoundSession {
 public:
  val open(const std::string& name, const val& reader, const val& open_data_file) {
    return outcome_of([&] {
      const auto opener = [&](const std::string& location) -> SourcePtr {
        const val found = open_data_file(location);
        if (found.isString()) throw Unreachable(found.as<std::string>());
        return found.isNull() ? nullptr : std::make_shared<HostSource>(location, found);
      };
      session_.emplace(std::make_shared<HostSource>(name, reader), opener);
      return val::undefined();
    });
  }

  val inspect(const std::string& text) const {
    return outcome_of([&] {
      const auto [request, warnings] = from_json<InspectOptions>(text);
      return json_with_warnings(session_.value().inspect(request), warnings);
    });
  }

  val graph(const std::string& text, const val& job) {
    return outcome_of([&] {
      const auto [request, warnings] = parsed_with_config<GraphOptions>(text);
      return json_with_warnings(drawing(request, job).view, warnings);
    });
  }

  val weights(const std::string& text, const val& job, size_t tensor) {
    return outcome_of(
        [&] { return arrays_to_host({drawing(parsed_with_config<GraphOptions>(text).request, job).load(tensor)}); });
  }

  bool has_quantized(const val& job) const { return last_quantization_.serves(job); }

  val start_quantizing(const std::string& text, const val& job, size_t member, size_t size) {
    return outcome_of([&] {
      OptimizeOptions options = parsed_with_config<ConvertOptions>(text).request.options;
      return last_quantization_.start(session_.value(), std::move(options), job, quantize::Crew(member, size));
    });
  }

  val resume_quantizing(const val& shares) {
    return outcome_of([&] { return last_quantization_.resume(shares); });
  }

  val convert(const std::string& text, const val& job) {
    return outcome_of([&] {
      auto [request, warnings] = parsed_with_config<ConvertOptions>(text);
      const Conversion* made = quantized(request.options, job);
      Conversion conversion = made ? *made : session_.value().convert(request);
      if (request.name) conversion.files.front().name = *request.name;
      outputs_ = std::move(conversion.files);
      val files = val::array();
      for (const OutputFile& file : outputs_) files.call<void>("push", describe(file));
      val result = val::object();
      result.set("report", json_with_warnings(std::move(conversion.report), warnings));
      result.set("files", files);
      return result;
    });
  }

  val read_output(size_t file, double offset, size_t length) {
    return outcome_of([&] {
      // The same alignment as in the file, where elements are aligned.
      const auto start = static_cast<uint64_t>(offset);
      const size_t lead = start % sizeof(double);
      if (chunk_.size() < lead + length) {
        chunk_ = Bytes();
        chunk_.resize(lead + length);
      }
      const std::span<std::byte> out = std::span(chunk_).subspan(lead, length);
      outputs_.at(file).plan.read(start, out);
      return view_of(out);
    });
  }

  val run(const std::string& text, const val& job, const val& inputs, const val& listener) {
    return outcome_of([&] {
      auto [request, warnings] = parsed_with_config<RunOptions>(text);
      const NamedArrays given = arrays_from_host(inputs, session_.value().input_filter(request.options.edits));
      const Conversion* made = request.stage == ModelStage::Converted ? quantized(request.options, job) : nullptr;
      val result = describe(session_.value().run(request, given, progress_to(listener), made));
      if (!warnings.empty()) result.set("problems", val::global("JSON").call<val>("parse", to_json(warnings)));
      return result;
    });
  }

  // `other` is null to compare with this model's own conversion. It must stay until the verification is stopped.
  val start_verifying(const std::string& text, const val& job, const val& given, const BoundSession* other,
                      const val& listener) {
    return outcome_of([&] {
      auto [request, warnings] = parsed_with_config<VerifyOptions>(text);
      verification_ = std::make_unique<PausedVerification>();
      verification_->warnings = warnings;
      const NameFilter is_input = session_.value().input_filter(request.options.edits);
      VerifySetup setup{.inputs = arrays_from_host(given["inputs"], is_input),
                        .converted = other ? &other->session_.value() : nullptr,
                        .reference = verification_->add_runtime("reference", given),
                        .runtime = verification_->add_runtime("runtime", given),
                        .progress = progress_to(listener)};
      // Beside a file, the options only tell its interface, and that takes a whole conversion only for a target.
      const bool needs_quantized = other ? request.options.target.has_value() : request.tolerance.has_value();
      if (needs_quantized) setup.conversion = quantized(request.options, job);
      if (!given["expected"].isUndefined()) setup.expected = arrays_from_host(given["expected"]);
      verification_->task.emplace(session_.value().start_verifying(request, std::move(setup)));
      return verification_->step();
    });
  }

  val resume_verifying(const std::string& role, const val& answer) {
    return outcome_of([&] {
      if (!verification_) bug("no verification is under way");
      answer_from_host(verification_->runtimes.at(role), answer);
      return verification_->step();
    });
  }

  double source_bytes() const { return static_cast<double>(session_.value().source_bytes()); }

  void stop_verifying() { verification_.reset(); }

  void drop_outputs() {
    outputs_.clear();
    chunk_ = Bytes();
  }

 private:
  const Conversion* quantized(OptimizeOptions& options, const val& job) {
    return last_quantization_.conversion_for(session_.value(), options, job);
  }

  Drawing drawing(GraphOptions request, const val& job) {
    const Conversion* made = nullptr;
    try {
      if (request.stage == ModelStage::Converted) made = quantized(request.options, job);
    } catch (const Unsupported&) {
      // A graph is drawn even if it has obstacles.
      made = nullptr;
    }
    return made ? draw_converted(*made->model) : session_.value().drawing(request);
  }

  // A run's progress is told as a share of the model's bytes.
  Progress progress_to(const val& listener) const {
    return
        [=, bytes = source_bytes()](size_t done, size_t total) { listener(std::floor(bytes * done / total), bytes); };
  }

  std::optional<Session> session_;
  LastQuantization last_quantization_;
  std::vector<OutputFile> outputs_;
  Bytes chunk_;
  std::unique_ptr<PausedVerification> verification_;
};

val read_config(const std::string& text) {
  return outcome_of([&] { return val(to_json(config_options(text))); });
}

val passes() {
  return outcome_of([] { return val(to_json(list_passes())); });
}

}  // namespace

EMSCRIPTEN_BINDINGS(circlet) {
  emscripten::class_<BoundSession>("Session")
      .constructor()
      .function("open", &BoundSession::open)
      .function("sourceBytes", &BoundSession::source_bytes)
      .function("inspect", &BoundSession::inspect)
      .function("graph", &BoundSession::graph)
      .function("weights", &BoundSession::weights)
      .function("hasQuantized", &BoundSession::has_quantized)
      .function("startQuantizing", &BoundSession::start_quantizing)
      .function("resumeQuantizing", &BoundSession::resume_quantizing)
      .function("convert", &BoundSession::convert)
      .function("readOutput", &BoundSession::read_output)
      .function("run", &BoundSession::run)
      .function("startVerifying", &BoundSession::start_verifying, emscripten::allow_raw_pointers())
      .function("resumeVerifying", &BoundSession::resume_verifying)
      .function("stopVerifying", &BoundSession::stop_verifying)
      .function("dropOutputs", &BoundSession::drop_outputs);
  emscripten::function("passes", &passes);
  emscripten::function("readConfig", &read_config);
}

}  // namespace circlet
