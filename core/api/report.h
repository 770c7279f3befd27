// A model as the JSON of wasm/src/types.ts.
#pragma once

#include "api/session.h"
#include "ir/model.h"

namespace circlet {

Json tensor_json(const std::string& name, const std::string& dtype, Value value);
// The main graph's inputs and outputs, as `inputs` and `outputs` of `report`.
void add_ports(Json& report, const Model& model, bool source_types);
Json conditions_json(const Model& model);
Json problems_json(const Model& model);
Json inspect_report(Model& model, bool with_tensors);

Json source_graph_json(const Model& model);
Json converted_graph_json(const Model& model);

}  // namespace circlet
