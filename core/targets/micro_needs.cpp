// The arena has two ends. Its head holds the computed tensors, which share memory once they are dead. Its tail holds
// what lasts: a record for each tensor and node, and each kernel's own data.
#include "targets/micro_needs.h"

#include <algorithm>

namespace circlet::targets {
namespace {

// Measured on the interpreter, and rounded up.
constexpr uint64_t kInterpreterBytes = 1024;
constexpr uint64_t kTensorRecordBytes = 24;
constexpr uint64_t kNodeBytes = 64 + 24 + 130;  // Its record, its options and its kernel's data.
constexpr uint64_t kPortBytes = 96;
constexpr uint64_t kPlannerBytesPerTensor = 72;  // It borrows the head while it plans.

uint64_t aligned(uint64_t bytes) { return (bytes + 15) / 16 * 16; }
uint64_t elements_in(Value x) { return x.type().is_fixed() ? element_count(to_dims(x.shape())) : 0; }
uint64_t bytes_in(Value x) { return aligned(packed_bytes(x.dtype(), elements_in(x))); }

// Beyond kNodeBytes.
uint64_t lasting_bytes(const Node& node) {
  switch (node.op) {
    case Op::CONV_2D:
    case Op::DEPTHWISE_CONV_2D:
    case Op::TRANSPOSE_CONV:
      return 8 * node.output().size(-1).value() + 32;  // A multiplier and a shift for each channel.
    case Op::FULLY_CONNECTED:
      return node.input(1).type().is_per_axis() ? 8 * node.output().size(-1).value() + 32 : 0;
    case Op::BATCH_MATMUL:  // Transposed copies of its operands.
      return 256 + (node.option<bool>("adjoint_lhs") ? bytes_in(node.input(0)) : 0) +
             (node.option<bool>("adjoint_rhs") ? 0 : bytes_in(node.input(1)));
    case Op::SOFTMAX:
      return node.input(0).dtype() == DType::INT16 ? 2100 : 0;  // Two lookup tables.
    case Op::ELU:
    case Op::UNIDIRECTIONAL_SEQUENCE_LSTM:
    case Op::IF:
    case Op::WHILE:
      return 700;
    case Op::ASSIGN_VARIABLE:
      return bytes_in(node.input(1)) + 64;
    default:
      return node.inputs().size() * 8;
  }
}

// What the kernel needs while it runs.
uint64_t scratch_bytes(const Node& node) {
  const bool is_quantized = !node.outputs().empty() && node.output().type().is_quantized();
  if (node.op == Op::UNIDIRECTIONAL_SEQUENCE_LSTM) return 4 * bytes_in(node.input(19));
  if (node.op == Op::SVDF) return bytes_in(node.input(4));
  if (node.op == Op::TRANSPOSE_CONV && is_quantized) return 4 * bytes_in(node.output());
  if (node.op == Op::ADD_N) return aligned(8 * node.inputs().size());
  if (node.options.has("keep_dims") || node.op == Op::MIRROR_PAD)
    return 64 + (is_quantized ? aligned(4 * elements_in(node.output())) : 0);
  return 0;
}

// The file lists its tensors in this order.
enum class Place : uint8_t { Input, Output, Inner, Scratch };

struct Buffer {
  uint64_t size;
  size_t first_step, last_step;
  Place place;
  uint64_t offset = 0;
};

Place place_of(Value x) {
  if (!x.producer()) return Place::Input;
  return x.is_output() ? Place::Output : Place::Inner;
}

std::vector<Buffer> buffers_of(const Graph& graph) {
  const std::vector<Node*> nodes = graph.schedule();
  std::vector<Buffer> buffers;
  std::map<Value, size_t> places;
  const auto add = [&](Value x, size_t step) {
    places[x] = buffers.size();
    buffers.push_back({bytes_in(x), step, x.is_output() ? nodes.size() : step, place_of(x)});
  };
  for (const Value input : graph.inputs()) add(input, 0);
  for (size_t step = 0; step < nodes.size(); ++step) {
    for (const Value x : nodes[step]->inputs()) {
      if (const auto place = places.find(x); place != places.end())
        buffers[place->second].last_step = std::max(buffers[place->second].last_step, step);
    }
    for (const Value x : nodes[step]->outputs()) add(x, step);
    if (const uint64_t scratch = scratch_bytes(*nodes[step])) buffers.push_back({scratch, step, step, Place::Scratch});
  }
  return buffers;
}

// As Micro's greedy planner does it: the largest first, each at the lowest offset that is free while it lives.
uint64_t planned_size(std::vector<Buffer> buffers) {
  // Of two equal ones, the later in the file goes first.
  std::ranges::stable_sort(buffers, {}, [](const Buffer& buffer) { return std::pair(buffer.size, buffer.place); });
  std::ranges::reverse(buffers);
  std::vector<Buffer> placed;  // By offset.
  uint64_t end = 0;
  for (Buffer& buffer : buffers) {
    for (const Buffer& other : placed) {
      if (other.last_step < buffer.first_step || other.first_step > buffer.last_step) continue;
      if (other.offset >= buffer.offset + buffer.size) break;
      buffer.offset = std::max(buffer.offset, other.offset + other.size);
    }
    placed.insert(std::ranges::upper_bound(placed, buffer.offset, {}, &Buffer::offset), buffer);
    end = std::max(end, buffer.offset + buffer.size);
  }
  return end;
}

}  // namespace

uint64_t estimate_arena(Model& model) {
  uint64_t head = 0;
  uint64_t tail = kInterpreterBytes;
  std::set<Value> tensors;
  for (const Graph* graph : model.live_graphs()) {
    // A subgraph runs while its caller's tensors are alive.
    head += planned_size(buffers_of(*graph));
    tail += kPortBytes * (graph->inputs().size() + graph->outputs().size());
    tensors.insert_range(graph->inputs());
    for (const Node* node : graph->schedule()) {
      tail += kNodeBytes + lasting_bytes(*node);
      tensors.insert_range(node->inputs());
      tensors.insert_range(node->outputs());
    }
  }
  tensors.erase(Value());
  for (const Value x : tensors) tail += kTensorRecordBytes + (x.tensor().is_variable ? bytes_in(x) : 0);
  // Ties between buffers of one size may fall otherwise in the real planner.
  head += head / 16;
  return aligned(tail + std::max(head, kPlannerBytesPerTensor * (tensors.size() + 8)));
}

std::vector<std::string> resolver_calls(Model& model) {
  const std::map<std::string, std::string> irregular{{"BATCH_MATMUL", "BatchMatMul"},
                                                     {"CUMSUM", "CumSum"},
                                                     {"PADV2", "PadV2"},
                                                     {"UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"}};
  std::vector<std::string> calls;
  for (const auto& [op, count] : operator_counts(model)) {
    std::string name;
    for (const std::string_view word : split_text(op, '_'))
      name += word == "2D" ? "2D" : cat(word.substr(0, 1), lower_case(word.substr(1)));
    calls.push_back("Add" + (irregular.contains(op) ? irregular.at(op) : name));
  }
  return calls;
}

}  // namespace circlet::targets
