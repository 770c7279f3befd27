#include "verify/outside_runtime.h"

#include "formats/onnx/fields.h"
#include "formats/onnx/wire_writer.h"
#include "verify/ports.h"

namespace circlet {
namespace {

// Protobuf merges a message into the one before it, so these bytes after a model add outputs to its graph.
SourcePtr with_more_outputs(const SourcePtr& onnx_file, const std::vector<std::string>& names) {
  using namespace onnx::field;
  if (names.empty()) return onnx_file;
  onnx::WireWriter graph;
  for (const std::string& name : names) graph.message(kGraphOutput, onnx::WireWriter().text(kName, name));
  WritePlan plan;
  plan.append(Constant(DType::UINT8, {static_cast<int64_t>(onnx_file->size())}, {onnx_file, 0, onnx_file->size()}));
  plan.append(onnx::WireWriter().message(kModelGraph, graph).plan().bytes());
  return planned_source(onnx_file->name(), std::move(plan));
}

class RuntimeRunner final : public Runner {
 public:
  RuntimeRunner(OutsideRuntime& runtime, const Model& model, ModelBytes bytes, std::string title)
      : Runner({.kind = Kind::Runtime, .name = runtime.name(), .has_inner_tensors = model.format == Format::Onnx}),
        runtime_(runtime),
        bytes_(std::move(bytes)),
        title_(std::move(title)),
        input_keys_(signature_names(model, Side::Input)),
        output_keys_(signature_names(model, Side::Output)),
        outputs_(model.main().outputs()) {}

  Task<std::vector<Array>> run(std::vector<Array> inputs, std::vector<Output> wanted) override {
    std::vector<std::string> keys;
    std::vector<std::string> inner;
    for (const Output& tensor : wanted) {
      const auto output = std::ranges::find_if(
          outputs_, [&](const Output& own) { return own.name == tensor.name && own.value == tensor.value; });
      keys.push_back(output == outputs_.end() ? tensor.name : output_keys_[output - outputs_.begin()]);
      const bool is_at_hand =
          std::ranges::contains(output_keys_, keys.back()) || std::ranges::contains(inner, keys.back());
      if (!is_at_hand && facts.has_inner_tensors) inner.push_back(tensor.name);
    }
    OutsideRuntime::Job job;
    if (loaded_ != inner) job.load = {with_more_outputs(bytes_.model, inner), bytes_.data_files};
    for (size_t i = 0; i < inputs.size(); ++i) job.inputs.push_back({input_keys_.at(i), inputs[i]});

    NamedArrays answer;
    loaded_.reset();
    try {
      answer = co_await runtime_.perform(std::move(job));
    } catch (const Error& error) {
      unsupported(facts.name, " could not run ", title_, ": ", error.what());
    }
    loaded_ = inner;
    std::vector<Array> results;
    for (const std::string& key : keys) {
      const auto found = std::ranges::find(answer, key, &NamedArray::name);
      results.push_back(found == answer.end() ? Array() : found->array);
    }
    co_return results;
  }

 private:
  OutsideRuntime& runtime_;
  ModelBytes bytes_;
  std::string title_;
  std::vector<std::string> input_keys_, output_keys_;
  std::vector<Output> outputs_;
  std::optional<std::vector<std::string>> loaded_;  // The inner tensors that the runtime's model has as outputs.
};

struct PauseInto : std::suspend_always {
  std::coroutine_handle<>* waiting;

  void await_suspend(std::coroutine_handle<> self) const { *waiting = self; }
};

}  // namespace

Task<NamedArrays> OutsideRuntime::perform(Job job) {
  job_ = std::move(job);
  co_await PauseInto{.waiting = &waiting_};
  if (const std::optional<std::string> reason = std::exchange(refusal_, {})) fail(*reason);
  co_return std::exchange(outputs_, {});
}

void OutsideRuntime::answer(NamedArrays outputs) {
  outputs_ = std::move(outputs);
  resume();
}

void OutsideRuntime::refuse(std::string reason) {
  refusal_ = std::move(reason);
  resume();
}

void OutsideRuntime::resume() {
  if (!job_) bug(name_, " has answered, but was not asked");
  job_.reset();
  waiting_.resume();
}

std::unique_ptr<Runner> runner_on(OutsideRuntime& runtime, const Model& model, ModelBytes bytes, std::string title) {
  // Such a runtime holds the file and a copy of its weights in a WebAssembly heap of 4 GB.
  constexpr uint64_t kMostBytes = 2'000'000'000;
  uint64_t size = bytes.model->size();
  for (const auto& [location, file] : bytes.data_files) size += file ? file->size() : 0;
  if (size > kMostBytes)
    unsupported(runtime.name(), " cannot hold ", title, ", which has ", byte_count_text(size),
                "; compare on Circlet, or with expected outputs");
  return std::make_unique<RuntimeRunner>(runtime, model, std::move(bytes), std::move(title));
}

}  // namespace circlet
