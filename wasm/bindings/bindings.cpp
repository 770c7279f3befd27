// The facade, for the worker. wasm/src/worker/core.d.ts declares the same in TypeScript.
// Offsets and sizes cross as doubles, which are exact far beyond any file's size.
#include <emscripten/bind.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "api/one_config.h"
#include "api/run.h"
#include "arrays.h"
#include "host.h"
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
  for (const auto& [name, count, seconds] : run.operators) {
    val time = val::object();
    time.set("count", static_cast<double>(count));
    time.set("milliseconds", seconds * 1000);
    operators.set(name, time);
  }
  val result = val::object();
  result.set("inputs", arrays_to_host(run.inputs));
  result.set("outputs", arrays_to_host(run.outputs));
  result.set("kept", arrays_to_host(run.kept));
  result.set("milliseconds", run.seconds * 1000);
  result.set("operators", operators);
  return result;
}

class BoundSession {
 public:
  val open(const std::string& name, const val& reader, const val& open_data_file) {
    return outcome_of([&] {
      const auto opener = [&](const std::string& location) -> SourcePtr {
        const val found = open_data_file(location);
        return found.isNull() ? nullptr : std::make_shared<HostSource>(location, found);
      };
      session_.emplace(std::make_shared<HostSource>(name, reader), opener);
      return val::undefined();
    });
  }

  val inspect(const std::string& request) const {
    return outcome_of([&] { return val(dump(session_.value().inspect(Json::parse(request)))); });
  }

  val graph(const std::string& request) const {
    return outcome_of([&] { return val(dump(session_.value().graph(Json::parse(request)))); });
  }

  val convert(const std::string& request) {
    return outcome_of([&] {
      Conversion conversion = session_.value().convert(Json::parse(request));
      outputs_ = std::move(conversion.files);
      val files = val::array();
      for (const OutputFile& file : outputs_) files.call<void>("push", describe(file));
      val result = val::object();
      result.set("report", conversion.report);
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

  val run(const std::string& request, const val& inputs, const val& listener) const {
    return outcome_of([&] {
      return describe(
          run_model(session_.value(), Json::parse(request), arrays_from_host(inputs), progress_to(listener)));
    });
  }

  // `other` is null to compare with this model after its rewrites.
  val verify(const std::string& request, const val& inputs, const BoundSession* other, const val& listener) const {
    return outcome_of([&] {
      const Session* converted = other ? &other->session_.value() : nullptr;
      return val(dump(circlet::verify(session_.value(), Json::parse(request), arrays_from_host(inputs), converted,
                                      progress_to(listener))));
    });
  }

  void drop_outputs() {
    outputs_.clear();
    chunk_ = Bytes();
  }

 private:
  // A run's progress is told as a share of the model's bytes.
  Progress progress_to(const val& listener) const {
    const auto bytes = static_cast<double>(session_.value().source_bytes());
    return [=](size_t done, size_t total) { listener(std::floor(bytes * done / total), bytes); };
  }

  std::optional<Session> session_;
  std::vector<OutputFile> outputs_;
  Bytes chunk_;
};

val read_config(const std::string& text) {
  return outcome_of([&] { return val(dump(config_json(text))); });
}

val passes() {
  return outcome_of([] { return val(dump(passes_json())); });
}

}  // namespace

EMSCRIPTEN_BINDINGS(circlet) {
  emscripten::class_<BoundSession>("Session")
      .constructor()
      .function("open", &BoundSession::open)
      .function("inspect", &BoundSession::inspect)
      .function("graph", &BoundSession::graph)
      .function("convert", &BoundSession::convert)
      .function("readOutput", &BoundSession::read_output)
      .function("run", &BoundSession::run)
      .function("verify", &BoundSession::verify, emscripten::allow_raw_pointers())
      .function("dropOutputs", &BoundSession::drop_outputs);
  emscripten::function("passes", &passes);
  emscripten::function("readConfig", &read_config);
}

}  // namespace circlet
