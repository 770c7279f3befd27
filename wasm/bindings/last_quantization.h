// Quantizing takes seconds to minutes, and a program asks about one result several times: for its report, its graph,
// a run and its bytes. So the last quantized conversion is kept, and serves each request that would make it again.
#pragma once

#include "api/session.h"
#include "host.h"
#include "quantize/crew.h"

namespace circlet {

class LastQuantization {
 public:
  // `job` is the `QuantizeJob` of wasm/src/worker/quantize-job.ts, and fills in the options' calibration.
  // Null if the options quantize nothing. The result is valid until the next call.
  const Conversion* conversion_for(const Session& session, OptimizeOptions& options, const val& job);
  bool serves(const val& job) const;

  // Makes it together with other workers. Both return the `CrewStep` of wasm/src/protocol.ts.
  val start(const Session& session, OptimizeOptions options, const val& job, quantize::Crew crew);
  val resume(const val& shares);

 private:
  void begin(const val& job);
  val step();

  std::string key_;
  std::optional<Conversion> conversion_;
  quantize::Crew crew_;
  std::optional<Task<Conversion>> paused_;
};

}  // namespace circlet
