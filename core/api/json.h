// The edge at which requests and reports are JSON. Nothing else in the core knows of it.
#pragma once

#include "api/reports.h"
#include "api/requests.h"

namespace circlet {

template <class Request>
struct Parsed {
  Request request;
  // One for each key that no request has. A key that another kind of request has is passed over, so that one object of
  // options can serve every call.
  std::vector<ProblemInfo> warnings;
};

// For the requests of requests.h. Throws UsageError for a value of the wrong kind.
template <class Request>
Parsed<Request> from_json(std::string_view text);

// For the reports of reports.h. Text that is not UTF-8, as a tensor's name may be, is replaced rather than refused.
template <class Report>
std::string to_json(const Report& report);

}  // namespace circlet
