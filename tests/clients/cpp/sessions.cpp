// Loading, describing and running models.

#include <cstdio>
#include <fstream>
#include <future>
#include <iterator>
#include <thread>

#include "scenario.h"

namespace {

Ort::Env quiet_environment() { return Ort::Env(ORT_LOGGING_LEVEL_FATAL, "client"); }

Ort::Value rows() { return tensor<float>({1, 2, 3, 4}, {2, 2}); }

std::string contents_of(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void print_result(const std::string& label, Ort::Session session) {
  print(label, elements<float>(run(session, rows())));
}

void print_type(const std::string& label, const Ort::TypeInfo& type) {
  const auto info = type.GetTensorTypeAndShapeInfo();
  std::vector<const char*> names(info.GetDimensionsCount());
  Ort::ThrowOnError(Ort::GetApi().GetSymbolicDimensions(info, names.data(), names.size()));
  print(label + " of type " + std::to_string(info.GetElementType()), info.GetShape());
  print("names", names);

  const char* denotation = nullptr;
  size_t length = 0;
  Ort::ThrowOnError(Ort::GetApi().GetDenotationFromTypeInfo(type, &denotation, &length));
  std::cout << "denotation: " << std::string(denotation, length) << '\n';
}

void introspection() {
  const Ort::Env env = quiet_environment();
  const Ort::Session session(env, "affine.onnx", Ort::SessionOptions());
  Ort::AllocatorWithDefaultOptions allocator;
  std::cout << session.GetInputCount() << ' ' << session.GetOutputCount() << '\n';
  print_type(session.GetInputNameAllocated(0, allocator).get(), session.GetInputTypeInfo(0));
  print_type(session.GetOutputNameAllocated(0, allocator).get(), session.GetOutputTypeInfo(0));

  const Ort::ModelMetadata metadata = session.GetModelMetadata();
  std::cout << metadata.GetProducerNameAllocated(allocator).get() << '|'
            << metadata.GetGraphNameAllocated(allocator).get() << '|'
            << metadata.GetDomainAllocated(allocator).get() << '|'
            << metadata.GetDescriptionAllocated(allocator).get() << '|'
            << metadata.GetGraphDescriptionAllocated(allocator).get() << '|'
            << metadata.GetVersion() << '|'
            << !metadata.LookupCustomMetadataMapAllocated("absent", allocator) << '\n';
  std::map<std::string, std::string> custom;
  for (const auto& key : metadata.GetCustomMetadataMapKeysAllocated(allocator)) {
    custom[key.get()] = metadata.LookupCustomMetadataMapAllocated(key.get(), allocator).get();
  }
  for (const auto& [key, value] : custom) std::cout << key << '=' << value << '\n';
  for (const std::string& provider : Ort::GetAvailableProviders()) {
    if (provider == "CPUExecutionProvider") std::cout << provider << '\n';
  }
}

void options() {
  Ort::ThreadingOptions threads;
  threads.SetGlobalIntraOpNumThreads(2).SetGlobalInterOpNumThreads(1).SetGlobalSpinControl(0);
  Ort::Env env(threads, ORT_LOGGING_LEVEL_FATAL, "client");
  env.DisableTelemetryEvents();
  const Ort::ArenaCfg arena(0, -1, -1, -1);
  env.CreateAndRegisterAllocator(Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault),
                                 arena);

  Ort::SessionOptions options;
  options.DisablePerSessionThreads().DisableCpuMemArena().DisableMemPattern().SetLogId("session");
  options.SetExecutionMode(ORT_SEQUENTIAL).SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  options.AddConfigEntry("session.use_env_allocators", "1");
  const Ort::SessionOptions clone = options.Clone();
  options.AddConfigEntry("later", "1");
  std::cout << clone.GetConfigEntry("session.use_env_allocators") << clone.HasConfigEntry("later")
            << '\n';

  OrtPrepackedWeightsContainer* shared = nullptr;
  Ort::ThrowOnError(Ort::GetApi().CreatePrepackedWeightsContainer(&shared));
  const std::string bytes = contents_of("affine.onnx");
  print_result("from a path", Ort::Session(env, "affine.onnx", clone, shared));
  print_result("from bytes", Ort::Session(env, bytes.data(), bytes.size(), clone, shared));
  Ort::GetApi().ReleasePrepackedWeightsContainer(shared);
}

void free_dimensions() {
  const Ort::Env env = quiet_environment();
  Ort::SessionOptions by_name;
  Ort::ThrowOnError(Ort::GetApi().AddFreeDimensionOverrideByName(by_name, "batch", 2));
  Ort::SessionOptions by_denotation;
  Ort::ThrowOnError(Ort::GetApi().AddFreeDimensionOverride(by_denotation, "data_batch", 3));

  for (const Ort::SessionOptions* options : {&by_name, &by_denotation}) {
    Ort::Session session(env, "affine.onnx", *options);
    print_type("x", session.GetInputTypeInfo(0));
    print_type("y", session.GetOutputTypeInfo(0));
    print_failure("two rows", [&] { run(session, rows()); });
  }
}

void initializers() {
  const Ort::Env env = quiet_environment();
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  float weights[] = {0, 1, 1, 0};
  const int64_t shape[] = {2, 2};
  std::vector<Ort::Value> swap;
  swap.push_back(Ort::Value::CreateTensor(memory, weights, 4, shape, 2));

  Ort::SessionOptions shared;
  shared.SetGraphOptimizationLevel(ORT_DISABLE_ALL).AddInitializer("w", swap[0]);
  print_result("shared", Ort::Session(env, "affine.onnx", shared));

  const std::string bytes = contents_of("external/model.onnx");
  Ort::SessionOptions external;
  external.AddExternalInitializers({"w"}, swap);
  print_result("external", Ort::Session(env, bytes.data(), bytes.size(), external));

#if ORT_API_VERSION >= 24
  std::string file = contents_of("external/weights.bin");
  Ort::SessionOptions in_memory;
  in_memory.AddExternalInitializersFromFilesInMemory({"weights.bin"}, {file.data()}, {file.size()});
  print_result("file in memory", Ort::Session(env, bytes.data(), bytes.size(), in_memory));

  Ort::SessionOptions in_folder;
  in_folder.AddConfigEntry("session.model_external_initializers_file_folder_path", "external");
  print_result("file in a folder", Ort::Session(env, bytes.data(), bytes.size(), in_folder));
#endif

  Ort::Session session(env, "overridable.onnx", Ort::SessionOptions());
  Ort::AllocatorWithDefaultOptions allocator;
  std::cout << session.GetInputCount() << ' ' << session.GetOverridableInitializerCount() << '\n';
  print_type(session.GetOverridableInitializerNameAllocated(0, allocator).get(),
             session.GetOverridableInitializerTypeInfo(0));
  const char* const names[] = {"x", "w"};
  const Ort::Value inputs[] = {rows(), std::move(swap[0])};
  print("overridden", elements<float>(session.Run({}, names, inputs, 2, kY, 1)[0]));
  print("left alone", elements<float>(run(session, rows())));
}

void binding() {
  const Ort::Env env = quiet_environment();
  Ort::Session session(env, "affine.onnx", Ort::SessionOptions());
  Ort::Value x = rows();
  Ort::Value y = tensor<float>({}, {2, 2});
  session.Run({}, kX, &x, 1, kY, &y, 1);
  print("preallocated", elements<float>(y));

  Ort::IoBinding binding(session);
  binding.BindInput("x", x);
  binding.BindOutput("y", Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault));
  binding.SynchronizeInputs();
  session.Run({}, binding);
  binding.SynchronizeOutputs();
  print("names", binding.GetOutputNames());
  print("allocated", elements<float>(binding.GetOutputValues()[0]));

  x.At<float>({1, 0}) = -5;
  binding.BindOutput("y", y);
  session.Run({}, binding);
  print("bound", elements<float>(y));
  binding.ClearBoundInputs();
  binding.ClearBoundOutputs();
  print("cleared", binding.GetOutputNames());

  Ort::Session doubling(env, "double.onnx", Ort::SessionOptions());
  Ort::IoBinding in_place(doubling);
  in_place.BindInput("x", x);
  in_place.BindOutput("y", x);
  for (int i = 0; i < 3; ++i) doubling.Run({}, in_place);
  print("in place", elements<float>(x));
}

void errors() {
  const Ort::Env env = quiet_environment();
  Ort::SessionOptions options;
  print_failure("no file", [&] { Ort::Session(env, "absent.onnx", options); });
  print_failure("no model", [&] { Ort::Session(env, "not a model", 11, options); });
  print_failure("no provider", [&] { options.AppendExecutionProvider("Abacus"); });

  Ort::Session session(env, "affine.onnx", options);
  const Ort::Value x = rows();
  print_failure("type", [&] { run(session, tensor<int64_t>({1, 2}, {1, 2})); });
  print_failure("rank", [&] { run(session, tensor<float>({1, 2}, {2})); });
  print_failure("size", [&] { run(session, tensor<float>({1, 2, 3}, {1, 3})); });
  print_failure("input name", [&] { session.Run({}, kY, &x, 1, kY, 1); });
  print_failure("output name", [&] { session.Run({}, kX, &x, 1, kX, 1); });
  print_failure("index", [&] { session.GetInputTypeInfo(1); });
}

void termination() {
  const Ort::Env env = quiet_environment();
  Ort::Session session(env, "affine.onnx", Ort::SessionOptions());
  Ort::RunOptions options;
  options.SetRunTag("tag").SetRunLogSeverityLevel(4).SetRunLogVerbosityLevel(1);
  options.AddConfigEntry("disable_synchronize_execution_providers", "0");
  std::cout << options.GetRunTag() << options.GetRunLogSeverityLevel()
            << options.GetRunLogVerbosityLevel() << '\n';

  print_failure("set", [&] { run(session, rows(), options.SetTerminate()); });
  print_failure("unset", [&] { run(session, rows(), options.UnsetTerminate()); });
}

void count_message(void* count, OrtLoggingLevel, const char*, const char*, const char*,
                   const char*) {
  ++*static_cast<int*>(count);
}

void logging() {
  int count = 0;
  const Ort::Env env(ORT_LOGGING_LEVEL_ERROR, "client", count_message, &count);
  Ort::SessionOptions options;
  print_result("quiet", Ort::Session(env, "affine.onnx", options));
  std::cout << "logged: " << (count > 0) << '\n';
  options.SetLogSeverityLevel(1);
  print_result("informative", Ort::Session(env, "affine.onnx", options));
  std::cout << "logged: " << (count > 0) << '\n';

#if ORT_API_VERSION >= 24
  int own_count = 0;
  Ort::ThrowOnError(Ort::GetApi().SetUserLoggingFunction(options, count_message, &own_count));
  print_result("own log", Ort::Session(env, "affine.onnx", options));
  std::cout << "logged: " << (own_count > 0) << '\n';
#endif
}

void profiling() {
  const Ort::Env env = quiet_environment();
  Ort::SessionOptions options;
  options.EnableProfiling("profile");
  Ort::Session session(env, "affine.onnx", options);
  run(session, rows());
  std::cout << "started: " << (session.GetProfilingStartTimeNs() > 0) << '\n';

  Ort::AllocatorWithDefaultOptions allocator;
  const std::string name = session.EndProfilingAllocated(allocator).get();
  const std::string trace = contents_of(name.c_str());
  std::cout << name.substr(0, 10) << name.substr(name.size() - 5) << '\n';
  for (const char* part : {"session_initialization", "model_run", "_kernel_time", "op_name"}) {
    std::cout << part << ": " << (trace.find(part) != std::string::npos) << '\n';
  }
  std::cout << "again: " << session.EndProfilingAllocated(allocator).get() << '\n';
}

void optimized_model() {
  const Ort::Env env = quiet_environment();
  Ort::SessionOptions options;
  options.SetOptimizedModelFilePath("optimized.onnx").SetGraphOptimizationLevel(ORT_ENABLE_BASIC);
#if ORT_API_VERSION >= 24
  options.AddConfigEntry("session.optimized_model_external_initializers_file_name", "data.bin");
  options.AddConfigEntry("session.optimized_model_external_initializers_min_size_in_bytes", "8");
#endif
  print_result("writing", Ort::Session(env, "foldable.onnx", options));
  print_result("written", Ort::Session(env, "optimized.onnx", Ort::SessionOptions()));
  std::cout << "folded: " << (contents_of("optimized.onnx").find("Neg") == std::string::npos)
            << ", external bytes: " << contents_of("data.bin").size() << '\n';
  std::remove("optimized.onnx");
  std::remove("data.bin");
}

/// Its options are the count of threads that have not been joined.
OrtCustomThreadHandle create_thread(void* options, OrtThreadWorkerFn work, void* argument) {
  ++*static_cast<int*>(options);
  return reinterpret_cast<OrtCustomThreadHandle>(
      new std::pair(std::thread(work, argument), static_cast<int*>(options)));
}

void join_thread(OrtCustomThreadHandle handle) {
  auto* const made = (std::pair<std::thread, int*>*)handle;
  made->first.join();
  --*made->second;
  delete made;
}

void host_threads() {
  int own = 0;
  int global = 0;
  {
    Ort::ThreadingOptions threads;
    threads.SetGlobalIntraOpNumThreads(3).SetGlobalInterOpNumThreads(1);
    threads.SetGlobalCustomCreateThreadFn(create_thread).SetGlobalCustomJoinThreadFn(join_thread);
    threads.SetGlobalCustomThreadCreationOptions(&global);
    const Ort::Env env(threads, ORT_LOGGING_LEVEL_FATAL, "client");
    Ort::SessionOptions sharing;
    sharing.DisablePerSessionThreads();
    print_result("shared", Ort::Session(env, "affine.onnx", sharing));

    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(4).SetCustomThreadCreationOptions(&own);
    options.SetCustomCreateThreadFn(create_thread).SetCustomJoinThreadFn(join_thread);
    Ort::Session session(env, "affine.onnx", options);
    std::cout << global << " global, " << own << " own\n";
    print_result("own", std::move(session));
    std::cout << global << " global, " << own << " own\n";
  }
  std::cout << global << " global\n";
}

#if ORT_API_VERSION >= 24
void asynchronous() {
  const Ort::Env env = quiet_environment();
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(2);
  Ort::Session session(env, "affine.onnx", options);
  const auto callback = [](void* promise, OrtValue**, size_t count, OrtStatus* status) {
    const bool succeeded = Ort::Status(status).IsOK();
    auto done = std::move(*static_cast<std::promise<std::string>*>(promise));
    done.set_value(std::to_string(count) + (succeeded ? " succeeded" : " failed"));
  };

  const Ort::RunOptions run_options;
  for (const Ort::Value& x : {rows(), tensor<float>({1}, {1})}) {
    std::promise<std::string> done;
    std::future<std::string> outcome = done.get_future();
    Ort::Value y(nullptr);
    session.RunAsync(run_options, kX, &x, 1, kY, &y, 1, callback, &done);
    std::cout << outcome.get() << '\n';
    if (y != nullptr) print("y", elements<float>(y));
  }
}

void devices() {
  Ort::Env env = quiet_environment();
  const Ort::ConstEpDevice device = env.GetEpDevices().back();
  std::cout << device.EpName() << ' ' << device.Device().Type() << '\n';

  Ort::KeyValuePairs pairs;
  pairs.Add("kept", "1");
  pairs.Add("removed", "2");
  pairs.Remove("removed");
  std::cout << pairs.GetKeyValuePairs().size() << pairs.GetValue("kept") << '\n';

  Ort::SessionOptions options;
  options.AppendExecutionProvider_V2(env, {device}, Ort::KeyValuePairs());
  Ort::Session session(env, "affine.onnx", options);
  std::cout << session.GetMemoryInfoForInputs()[0].GetDeviceType()
            << session.GetMemoryInfoForOutputs().size() << '\n';
  std::cout << session.GetEpDeviceForInputs().size() << '\n';
  print_result("y", std::move(session));

  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  std::cout << env.GetSharedAllocator(memory).GetStats().GetKeyValuePairs().size() << '\n';
  options.SetLoadCancellationFlag(true);
  print_failure("canceled", [&] { Ort::Session(env, "affine.onnx", options); });
}
#endif

}  // namespace

int main(int /*count*/, char** arguments) {
  return run_scenario({{"introspection", introspection},
                       {"options", options},
                       {"free_dimensions", free_dimensions},
                       {"initializers", initializers},
                       {"binding", binding},
                       {"errors", errors},
                       {"termination", termination},
                       {"logging", logging},
                       {"host_threads", host_threads},
                       {"optimized_model", optimized_model},
#if ORT_API_VERSION >= 24
                       {"asynchronous", asynchronous},
                       {"devices", devices},
#endif
                       {"profiling", profiling}},
                      arguments);
}
