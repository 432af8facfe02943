// Inputs and outputs that are bound once, for many runs.

#include <algorithm>
#include <string>
#include <vector>

#include "ort/device_memory.h"
#include "ort/served.h"
#include "ort/session.h"

namespace redshank::ort {
namespace {

struct Bound {
  std::string name;
  OrtValue value;  // holds nothing for an output that each run allocates
  mutable OrtValue result{};
  bool on_device = false;
};

/// Binding a name again replaces its value, and keeps its place.
void bind(std::vector<Bound>& list, std::string_view name, const OrtValue& value,
          bool on_device = false) {
  Bound bound{std::string(name), value, value, on_device};
  if (const auto found = std::ranges::find(list, name, &Bound::name); found != list.end()) {
    *found = std::move(bound);
  } else {
    list.push_back(std::move(bound));
  }
}

void wait_for_devices(const std::vector<Bound>& list) {
  for (const Bound& bound : list) {
    const Value& value = bound.result.held;
    if (const std::optional<Device> device =
            value.is_tensor() ? Device::of(value.tensor()) : std::nullopt)
      device->wait();
  }
}

}  // namespace

struct OrtIoBinding {
  std::vector<Bound> inputs;
  std::vector<Bound> outputs;
};

void CreateIoBinding(OrtSession& /*session*/, OrtIoBinding*& out) { out = new OrtIoBinding; }
void ReleaseIoBinding(OrtIoBinding* binding) { delete binding; }

void BindInput(OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
  bind(binding.inputs, name, value);
}

void BindOutput(OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
  bind(binding.outputs, name, value);
}

void BindOutputToDevice(OrtIoBinding& binding, std::string_view name, const OrtMemoryInfo& memory) {
  if (!is_gpu_memory(memory)) check_is_on_cpu(memory);
  bind(binding.outputs, name, {}, is_gpu_memory(memory));
}

void SynchronizeBoundInputs(OrtIoBinding& binding) { wait_for_devices(binding.inputs); }
void SynchronizeBoundOutputs(OrtIoBinding& binding) { wait_for_devices(binding.outputs); }

void ClearBoundInputs(OrtIoBinding& binding) { binding.inputs.clear(); }
void ClearBoundOutputs(OrtIoBinding& binding) { binding.outputs.clear(); }

void RunWithBinding(OrtSession& session, const OrtRunOptions* options,
                    const OrtIoBinding& binding) {
  std::vector<NamedValue> inputs;
  inputs.reserve(binding.inputs.size());
  for (const Bound& input : binding.inputs)
    inputs.push_back({input.name, input.value.for_engine()});

  std::vector<Request> requests;
  requests.reserve(binding.outputs.size());
  for (const Bound& output : binding.outputs)
    requests.push_back({output.name, output.value, output.on_device});

  session.model->run(options, inputs, requests);
  for (std::size_t i = 0; i < requests.size(); ++i)
    binding.outputs[i].result = std::move(requests[i].value);
}

/// The names come end to end, with no null characters.
void GetBoundOutputNames(const OrtIoBinding& binding, OrtAllocator& allocator, char*& names,
                         std::size_t*& lengths, std::size_t& count) {
  std::string joined;
  Allocation<std::size_t> sizes = allocate<std::size_t>(allocator, binding.outputs.size());
  for (std::size_t i = 0; i < binding.outputs.size(); ++i) {
    joined += binding.outputs[i].name;
    sizes[i] = binding.outputs[i].name.size();
  }

  names = binding.outputs.empty() ? nullptr : copy_string(allocator, joined).release();
  lengths = sizes.release();
  count = binding.outputs.size();
}

void GetBoundOutputValues(const OrtIoBinding& binding, OrtAllocator& allocator, OrtValue**& out,
                          std::size_t& count) {
  std::vector<std::unique_ptr<OrtValue>> values;
  values.reserve(binding.outputs.size());
  for (const Bound& output : binding.outputs)
    values.push_back(std::make_unique<OrtValue>(output.result));

  out = allocate<OrtValue*>(allocator, values.size()).release();
  count = values.size();
  for (std::size_t i = 0; i < count; ++i) out[i] = values[i].release();
}

}  // namespace redshank::ort
