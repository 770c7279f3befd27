#include "last_quantization.h"

#include "arrays.h"

namespace circlet {
namespace {

// The samples stay with the host, and only the one in use is in the heap.
Calibration calibration_from_host(const val& job) {
  const val listener = job["onProgress"];
  Calibration calibration{.progress = [listener](size_t done, size_t total) { listener(done, total); }};
  for (const val& sample : job["samples"]) {
    const auto load = [sample] { return arrays_from_host(sample.call<val>("load")); };
    calibration.files.push_back({sample["name"].as<std::string>(), load});
  }
  return calibration;
}

}  // namespace

const Conversion* LastQuantization::conversion_for(const Session& session, OptimizeOptions& options, const val& job) {
  if (!options.quantization.quantize) return nullptr;
  options.quantization.calibration = calibration_from_host(job);
  if (options.format == Format::Onnx) return nullptr;
  if (!serves(job)) {
    begin(job);
    conversion_ = session.convert({.options = options});
  }
  return &conversion_.value();
}

bool LastQuantization::serves(const val& job) const { return conversion_ && job["key"].as<std::string>() == key_; }

val LastQuantization::start(const Session& session, OptimizeOptions options, const val& job, quantize::Crew crew) {
  begin(job);
  crew_ = std::move(crew);
  options.quantization.calibration = calibration_from_host(job);
  options.quantization.calibration.crew = &crew_;
  paused_.emplace(session.start_converting({.options = std::move(options)}));
  return step();
}

val LastQuantization::resume(const val& shares) {
  if (!paused_) bug("no quantization is under way");
  crew_.resume([shares](size_t index) {
    Bytes bytes(shares[index]["length"].as<size_t>());
    view_of(bytes).call<void>("set", shares[index]);
    return bytes;
  });
  return step();
}

// The heap need not hold two.
void LastQuantization::begin(const val& job) {
  conversion_.reset();
  paused_.reset();
  key_ = job["key"].as<std::string>();
}

val LastQuantization::step() {
  if (paused_.value().is_done()) {
    conversion_ = std::exchange(paused_, std::nullopt).value().result();
    return val::null();
  }
  val shares = val::array();
  for (const Bytes& share : crew_.take_own_shares()) shares.call<void>("push", view_of(share).call<val>("slice"));
  val result = val::object();
  result.set("shares", shares);
  result.set("isLast", crew_.is_last_pass());
  return result;
}

}  // namespace circlet
