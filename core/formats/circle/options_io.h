// Options tables to and from FlatBuffers, field by field as the schema lists them.
#pragma once

#include <flatbuffers/flatbuffer_builder.h>

#include "formats/circle/flat_table.h"
#include "schema/options.h"

namespace circlet::circle {

Options read_options(const FlatTable& table, const OptionsTable& layout);
flatbuffers::uoffset_t write_options(flatbuffers::FlatBufferBuilder& builder, const Options& options);

// The subgraph indices in the options, in order. Setting them keeps each field's length.
std::vector<int64_t> subgraph_indices(const Options& options);
void set_subgraph_indices(Options& options, std::span<const int64_t> indices);

}  // namespace circlet::circle
