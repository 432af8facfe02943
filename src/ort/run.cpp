// Running a session, at once or on its worker.

#include <algorithm>
#include <vector>

#include "ort/elements.h"
#include "ort/served.h"
#include "ort/session.h"
#include "ort/status.h"

namespace redshank::ort {
namespace {

/// The tensor that the engine can write an output straight into, if the client supplies one.
Value destination_of(const Request& request) {
  const Value& supplied = request.value.held;
  return supplied.is_tensor() && is_plain(supplied.tensor().type()) ? supplied : Value();
}

/// Answers a request that gave the engine no destination.
void deliver(Value result, Request& request) {
  if (!request.value.held.is_tensor()) {
    request.value = OrtValue::of(std::move(result));
    return;
  }

  const Tensor supplied = request.value.tensor();
  if (!result.is_tensor() || result.tensor().type() != supplied.type() ||
      !std::ranges::equal(result.tensor().shape(), supplied.shape())) {
    fail(ErrorCode::InvalidArgument,
         "Output '{}' does not fit the tensor supplied for it, which is {} {}.", request.name,
         to_string(supplied.type()), to_string(supplied.shape()));
  }
  copy_to_client(result.tensor(), supplied);
}

void run_engine(const LoadedModel& model, const OrtRunOptions& options,
                std::span<const NamedValue> inputs, std::span<NamedValue> outputs) {
  if (options.profile_prefix) {
    tooling::Trace trace(*options.profile_prefix);
    trace.run_into(model.engine, inputs, outputs, options.engine);
    trace.finish();
  } else if (model.trace) {
    model.trace->run_into(model.engine, inputs, outputs, options.engine);
  } else {
    model.engine.run_into(inputs, outputs, options.engine);
  }
}

/// The arguments that Run and RunAsync share. They are the client's, and last until the run ends.
struct Call {
  const OrtRunOptions* options;
  const char* const* input_names;
  const OrtValue* const* inputs;
  std::size_t input_count;
  const char* const* output_names;
  std::span<OrtValue*> outputs;  // null where the client supplies none

  void run(const LoadedModel& model) const;
};

void Call::run(const LoadedModel& model) const {
  std::vector<NamedValue> given;
  given.reserve(input_count);
  for (std::size_t i = 0; i < input_count; ++i) {
    given.push_back(
        {entry_of("input names", input_names, i), entry_of("inputs", inputs, i)->for_engine()});
  }

  std::vector<Request> requests;
  requests.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    requests.push_back({entry_of("output names", output_names, i)});
    if (outputs[i] != nullptr) requests.back().value.held = outputs[i]->held;
  }

  model.run(options, given, requests);

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == nullptr) {
      outputs[i] = new OrtValue(std::move(requests[i].value));
    } else if (!outputs[i]->held.is_tensor()) {
      *outputs[i] = std::move(requests[i].value);
    }
  }
}

}  // namespace

void LoadedModel::run(const OrtRunOptions* options, std::span<const NamedValue> inputs,
                      std::span<Request> requests) const {
  if (requests.empty())
    fail(ErrorCode::InvalidArgument, "At least one output should be requested.");
  const OrtRunOptions defaults;
  const OrtRunOptions& chosen = options != nullptr ? *options : defaults;
  const OrtLoggingLevel threshold = to_severity(chosen.log_severity, logger.threshold);

  std::vector<NamedValue> outputs;
  outputs.reserve(requests.size());
  for (const Request& request : requests)
    outputs.push_back({request.name, destination_of(request), request.on_device});

  try {
    run_engine(*this, chosen, inputs, outputs);
  } catch (const Error& error) {
    // The status says it all, so the log repeats it only for those who ask for more than warnings.
    const OrtLogger run_logger{logger.sink, threshold, chosen.tag.empty() ? logger.id : chosen.tag};
    run_logger.write(ORT_LOGGING_LEVEL_INFO, error.what());
    throw;
  }

  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (!destination_of(requests[i])) deliver(std::move(outputs[i].value), requests[i]);
  }
}

void Run(OrtSession& session, const OrtRunOptions* options, const char* const* input_names,
         const OrtValue* const* inputs, std::size_t input_count, const char* const* output_names,
         std::size_t output_count, OrtValue** outputs) {
  const Call call{options,     input_names,  inputs,
                  input_count, output_names, array_of("outputs", outputs, output_count)};
  call.run(*session.model);
}

void RunAsync(OrtSession& session, const OrtRunOptions* options, const char* const* input_names,
              const OrtValue* const* inputs, std::size_t input_count,
              const char* const* output_names, std::size_t output_count, OrtValue** outputs,
              RunAsyncCallbackFn callback, void* context) {
  if (callback == nullptr) fail(ErrorCode::InvalidArgument, "RunAsync needs a callback.");
  const Call call{options,     input_names,  inputs,
                  input_count, output_names, array_of("outputs", outputs, output_count)};

  session.worker.post([call, callback, context, model = session.model] {
    OrtStatus* status = nullptr;
    try {
      call.run(*model);
    } catch (...) {
      status = current_status();
    }
    callback(context, call.outputs.data(), status == nullptr ? call.outputs.size() : 0, status);
  });
}

}  // namespace redshank::ort
