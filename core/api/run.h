// Running a model, and holding two models against each other. Requests are JSON, as for Session.
#pragma once

#include "api/session.h"
#include "formats/numpy/files.h"
#include "run/compare.h"

namespace circlet {

// Counts nodes.
using Progress = std::function<void(size_t done, size_t total)>;

struct OperatorTime {
  std::string name;
  int64_t count = 0;
  double seconds = 0;
};

struct RunResult {
  NamedArrays inputs, outputs;
  NamedArrays kept;  // Those of `keep` that the graph has.
  double seconds = 0;
  std::vector<OperatorTime> operators;  // The slowest first.
};

// Runs the model on the given inputs, and on seeded random values for the others. The name '' stands for the only
// input. Open sizes follow the given arrays; those that remain get small sizes that the model accepts.
//
// The request has OptimizeOptions, and these:
//   stage    "source", the default, or "converted" for the model after the rewrites
//   seed     for the random values
//   keep     the names of inner tensors to return as well
//   repeat   how often to run. The times are those of the fastest run, which has its weights in memory
RunResult run_model(const Session& session, const Json& request, const NamedArrays& given,
                    const Progress& progress = {});

// Runs the source as it is and after the request's rewrites, or else beside `converted`, on the same inputs. The
// request may have `seed` and `tolerance`. The result is a VerifyReport:
//   verdict   "verified", "differs", or "inconclusive" if the outputs agree but are all constant or NaN
//   compared  what the two sides are, in words
//   outputs   [{name, outcome: "same" | "differs" | "uninformative", error, tolerance, note?}]
//   origin?   {name, error, node, nodes}: the first source tensor that differs, the source node that computes it, and
//             all those between it and the tensors that still agree
// An error is null where it is infinite.
Json verify(const Session& source, const Json& request, const NamedArrays& given, const Session* converted = nullptr,
            const Progress& progress = {});

}  // namespace circlet
