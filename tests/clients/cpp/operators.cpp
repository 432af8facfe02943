// Custom operators, from the program itself and from a library.

#include <dlfcn.h>

#include <cstring>
#include <functional>
#include <memory>

#include "scenario.h"

#if ORT_API_VERSION >= 24
#include <onnxruntime_lite_custom_op.h>
#endif

namespace {

constexpr auto kAny = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
constexpr auto kFloat = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
constexpr auto kInt32 = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32;
constexpr auto kString = ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;

/// The C++ header's context, with the handle that it hides.
struct Context : Ort::KernelContext {
  explicit Context(OrtKernelContext* given) : KernelContext(given), handle(given) {}
  OrtKernelContext* handle;
};

using Body = std::function<void(Context)>;

struct Parameter {
  ONNXTensorElementDataType type;
  OrtCustomOpInputOutputCharacteristic kind = INPUT_OUTPUT_REQUIRED;
};

struct Kernel {
  void Compute(OrtKernelContext* context) { body(Context(context)); }
  Body body;
};

struct Operator : Ort::CustomOpBase<Operator, Kernel> {
  Operator(const char* called, std::vector<Parameter> taken, std::vector<Parameter> given,
           Body does)
      : name(called), inputs(std::move(taken)), outputs(std::move(given)), body(std::move(does)) {}

  void* CreateKernel(const OrtApi&, const OrtKernelInfo* info) const {
    if (inspect) inspect(Ort::ConstKernelInfo(info));
    return new Kernel{body};
  }
  const char* GetName() const { return name; }
  const char* GetExecutionProviderType() const { return provider; }
  size_t GetInputTypeCount() const { return inputs.size(); }
  size_t GetOutputTypeCount() const { return outputs.size(); }
  auto GetInputType(size_t i) const { return inputs.at(i).type; }
  auto GetOutputType(size_t i) const { return outputs.at(i).type; }
  auto GetInputCharacteristic(size_t i) const { return inputs.at(i).kind; }
  auto GetOutputCharacteristic(size_t i) const { return outputs.at(i).kind; }
  int GetVariadicInputMinArity() const { return least_variadic; }

  const char* name;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  Body body;
  std::function<void(Ort::ConstKernelInfo)> inspect;
  const char* provider = nullptr;
  int least_variadic = 1;
};

/// Prints only what the operators here write to the log.
void log(void*, OrtLoggingLevel severity, const char*, const char* id, const char* place,
         const char* message) {
  if (std::strstr(place, "kernel.cc") != nullptr)
    std::cout << severity << ' ' << id << ' ' << place << ": " << message << '\n';
}

struct Host {
  explicit Host(const std::vector<const OrtCustomOp*>& operators) {
    for (const OrtCustomOp* op : operators) domain.Add(op);
    options.Add(domain).SetIntraOpNumThreads(2).SetLogId("session");
  }

  Ort::Session load(const std::string& model) const {
    return {env, (model + ".onnx").c_str(), options};
  }

  Ort::Env env{ORT_LOGGING_LEVEL_WARNING, "client", log, nullptr};
  Ort::CustomOpDomain domain{"org.example"};
  Ort::SessionOptions options;
};

Ort::Value pair() { return tensor<float>({1, 2}, {2}); }

void print_result(const std::string& label, Ort::Session session) {
  print(label, elements<float>(run(session, pair())));
}

/// Copies an input, whose elements have four bytes, to an output.
void pass(Ort::KernelContext context, size_t from, size_t to) {
  const Ort::ConstValue x = context.GetInput(from);
  const auto info = x.GetTensorTypeAndShapeInfo();
  std::memcpy(context.GetOutput(to, info.GetShape()).GetTensorMutableRawData(),
              x.GetTensorRawData(), 4 * info.GetElementCount());
}

void print_node(Ort::ConstKernelInfo info) {
  std::cout << info.GetNodeName() << ' ' << info.GetAttribute<int64_t>("count") << ' '
            << info.GetAttribute<float>("scale") << ' ' << info.GetAttribute<std::string>("mode")
            << '\n';
  print("axes", info.GetAttributes<int64_t>("axes"));
  print("gains", info.GetAttributes<float>("gains"));
  print("table",
        elements<float>(info.GetTensorAttribute("table", Ort::AllocatorWithDefaultOptions())));
  print_failure("absent", [&] { info.GetAttribute<float>("absent"); });
  print_failure("another type", [&] { info.GetAttribute<float>("count"); });

  char small[2];
  size_t size = sizeof small;
  const Ort::Status status(Ort::GetApi().KernelInfoGetAttribute_string(info, "mode", small, &size));
  std::cout << "code " << status.GetErrorCode() << ", needs " << size << '\n';

  std::cout << info.GetInputName(0) << '\n';
  for (size_t i = 0; i < info.GetInputCount(); ++i) {
    print("shape", info.GetInputTypeInfo(i).GetTensorTypeAndShapeInfo().GetShape());
    int is_constant = 0;
    const Ort::ConstValue constant = info.GetTensorConstantInput(i, &is_constant);
    if (is_constant != 0) std::cout << "constant " << constant.GetTensorData<float>()[1] << '\n';
  }
  std::cout << info.GetOutputCount() << ' ' << info.GetOutputName(0) << ' '
            << info.GetOutputTypeInfo(0).GetTensorTypeAndShapeInfo().GetElementType() << '\n';
  print_failure("no such input", [&] { info.GetInputName(2); });

#if ORT_API_VERSION >= 24
  std::cout << info.GetOperatorDomain() << ' ' << info.GetOperatorType() << ' '
            << info.GetOperatorSinceVersion() << ' ' << info.GetConfigEntries().GetValue("key")
            << '\n';
#endif
}

void say(const Ort::Logger& logger, const char* message) {
  std::cout << "threshold " << logger.GetLoggingSeverityLevel() << '\n';
  for (const OrtLoggingLevel severity : {ORT_LOGGING_LEVEL_INFO, ORT_LOGGING_LEVEL_ERROR})
    Ort::ThrowOnError(logger.LogMessage(severity, "/some/kernel.cc", 7, "f", message).release());
}

void kernels() {
  Operator describe("Describe", {{kFloat}, {kFloat}}, {{kFloat}}, [](Context context) {
    std::cout << context.GetInputCount() << context.GetOutputCount()
              << (context.GetGPUComputeStream() == nullptr) << '\n';
    say(context.GetLogger(), "running");

    OrtAllocator* allocator = nullptr;
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    Ort::ThrowOnError(Ort::GetApi().KernelContext_GetAllocator(context.handle, memory, &allocator));
    allocator->Free(allocator, std::memset(allocator->Alloc(allocator, 100), 0, 100));
    Ort::GetApi().ReleaseAllocator(allocator);
    pass(context, 1, 0);
  });
  Ort::KernelInfo copy(nullptr);
  describe.inspect = [&](Ort::ConstKernelInfo info) {
    print_node(info);
    say(info.GetLogger(), "created");
    copy = info.Copy();
  };

  Host host({&describe});
  host.options.AddConfigEntry("key", "value").SetLogSeverityLevel(ORT_LOGGING_LEVEL_WARNING);
  Ort::Session session = host.load("describe");
  std::cout << "copied " << copy.GetAttribute<int64_t>("count") << '\n';
  print("y", elements<float>(run(session, pair())));
}

void arities() {
  const Parameter optional{kFloat, INPUT_OUTPUT_OPTIONAL};
  const Operator last("Last", {{kFloat}, optional, optional}, {{kFloat}, optional},
                      [](Ort::KernelContext context) {
                        for (size_t i = 0; i < 3; ++i)
                          std::cout << (context.GetInput(i) != nullptr);
                        std::cout << ' ' << context.GetOutputCount() << '\n';
                        for (size_t i = 0; i < context.GetOutputCount(); ++i)
                          pass(context, context.GetInputCount() - 1, i);
                      });
  const Parameter many{kAny, INPUT_OUTPUT_VARIADIC};
  Operator reverse("Reverse", {many}, {many}, [](Ort::KernelContext context) {
    for (size_t i = 0; i < context.GetOutputCount(); ++i)
      pass(context, context.GetInputCount() - 1 - i, i);
  });
  reverse.least_variadic = 2;

  const Host host({&last, &reverse});
  for (const char* model : {"last_of_one", "last_with_gap", "reverse"})
    print_result(model, host.load(model));
  for (const char* model : {"last_of_four", "reverse_one"})
    print_failure(model, [&] { host.load(model); });
#if ORT_API_VERSION >= 24  // Old releases give another code.
  print_failure("integers", [&] { host.load("last_of_integers"); });
#endif
}

void overloads() {
  const auto naming = [](const char* name) {
    return [name](Ort::KernelContext context) {
      std::cout << name << '\n';
      pass(context, 0, 0);
    };
  };
  Operator elsewhere("Same", {{kFloat}}, {{kFloat}}, naming("GPU"));
  elsewhere.provider = "CUDAExecutionProvider";
  const Operator real("Same", {{kFloat}}, {{kFloat}}, naming("float"));
  const Operator whole("Same", {{kInt32}}, {{kInt32}}, naming("int32"));
  const Host host({&elsewhere, &real, &whole});
  print_result("y", host.load("same"));
}

void strings() {
  const Operator shout("Shout", {{kString}}, {{kString}}, [](Ort::KernelContext context) {
    const Ort::ConstValue x = context.GetInput(0);
    const auto info = x.GetTensorTypeAndShapeInfo();
    Ort::UnownedValue y = context.GetOutput(0, info.GetShape());
    for (size_t i = 0; i < info.GetElementCount(); ++i)
      y.FillStringTensorElement((x.GetStringTensorElement(i) + "!").c_str(), i);
  });
  const Host host({&shout});
  Ort::Session session = host.load("shout");

  const int64_t size = 2;
  const char* const words[] = {"", "a string that is too long to lie within its object"};
  Ort::Value x = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), &size, 1, kString);
  x.FillStringTensor(words, size);
  const Ort::Value y = run(session, x);
  for (size_t i = 0; i < 2 * size; ++i) std::cout << y.GetStringTensorElement(i) << '\n';
}

void failures() {
  Operator negate("Negate", {{kFloat}}, {{kFloat}},
                  [](Ort::KernelContext) { throw std::logic_error("Not today."); });
  const Host host({&negate});
  Ort::Session session = host.load("negate");
  try {
    run(session, pair());
  } catch (const Ort::Exception& error) {
    std::cout << error.GetOrtErrorCode() << ' ' << std::strstr(error.what(), "Not today.") << '\n';
  }

  negate.inspect = [](Ort::ConstKernelInfo info) { info.GetAttribute<float>("absent"); };
  print_failure("creation", [&] { host.load("negate"); });
}

void libraries() {
  const char* const path = argument;
  const Ort::Env env(ORT_LOGGING_LEVEL_FATAL, "client");
  {
    Ort::SessionOptions options;
    options.RegisterCustomOpsLibrary(path);
    Ort::Session session(env, "negate.onnx", options);
    options = Ort::SessionOptions();
    print("without the options", elements<float>(run(session, pair())));
  }
  std::cout << "the session is gone\n";

  void* handle = nullptr;
  {
    Ort::SessionOptions options;
    Ort::ThrowOnError(Ort::GetApi().RegisterCustomOpsLibrary(options, path, &handle));
    print_result("by a handle", Ort::Session(env, "negate.onnx", options));
  }
  std::cout << "the handle is open\n";
  dlclose(handle);

  Ort::SessionOptions options;
  print_failure("no library", [&] { options.RegisterCustomOpsLibrary("./absent.so"); });
  print_failure("no entry point", [&] { options.RegisterCustomOpsLibrary("libm.so.6"); });
  print_failure("no function", [&] { options.RegisterCustomOpsUsingFunction("absent"); });
  options.RegisterCustomOpsUsingFunction("register_from_program");
  print_result("by a function", Ort::Session(env, "same.onnx", options));
}

#if ORT_API_VERSION >= 24
namespace lite = Ort::Custom;
constexpr const char* kCpu = "CPUExecutionProvider";

/// Repeats each element `count` times along a new axis.
struct Spread {
  Spread(const OrtApi*, const OrtKernelInfo* info)
      : count(Ort::ConstKernelInfo(info).GetAttribute<int64_t>("count")) {}

  Ort::Status Compute(OrtKernelContext* context, const lite::Tensor<float>& x,
                      lite::Tensor<float>& y) {
    if (x.NumberOfElement() > 2) return {"Too many.", ORT_INVALID_ARGUMENT};
    float* const out = y.Allocate({x.NumberOfElement(), count});
    std::function<void(size_t)> task = [&](size_t i) { out[i] += x.Data()[i / count]; };
    std::fill_n(out, y.NumberOfElement(), 0);
    for (const size_t batches : {0, 4}) {
      Ort::KernelContext(context).ParallelFor(
          [](void* erased, size_t i) { (*static_cast<decltype(task)*>(erased))(i); },
          y.NumberOfElement(), batches, &task);
    }
    return Ort::Status(nullptr);
  }

  static Ort::Status InferOutputShape(Ort::ShapeInferContext& context) {
    read = context.GetAttrString("mode") + ' ' + context.GetAttrStrings("tags").back() + ' ' +
           std::to_string(context.GetAttrInts("axes").back()) + ' ' +
           std::to_string(context.GetAttrFloat("scale") + context.GetAttrFloats("gains").back());
    Ort::ShapeInferContext::Shape shape = context.GetInputShape(0);
    shape.emplace_back(context.GetAttrInt("count"));
    return context.SetOutputShape(0, shape);
  }

  static inline std::string read;
  int64_t count;
};

void shape_rules() {
  const std::unique_ptr<lite::OrtLiteCustomOp> spread(
      lite::CreateLiteCustomOp<Spread>("Spread", kCpu));
  const Host host({spread.get()});
  const Ort::TypeInfo inferred = host.load("spread_fixed").GetOutputTypeInfo(0);
  print(Spread::read, inferred.GetTensorTypeAndShapeInfo().GetShape());

  for (const char* model : {"spread_fixed", "spread_open"}) {
    Ort::Session session = host.load(model);
    print("y", elements<float>(run(session, pair())));
    print_failure("three", [&] { run(session, tensor<float>({1, 2, 3}, {3})); });
  }
}

/// Gives each input's number of elements, by turns as an int64 and as a float.
void measure(const lite::TensorArray& inputs, lite::TensorArray& outputs) {
  *outputs.AllocateOutput<int64_t>(0, {1}) = inputs[0]->NumberOfElement();
  *outputs.AllocateOutput<float>(1, {1}) = inputs[1]->NumberOfElement();
}

void mixed_types() {
  const std::unique_ptr<lite::OrtLiteCustomOp> op(
      lite::CreateLiteCustomOp("Measure", kCpu, measure));
  const Host host({op.get()});
  print_result("y", host.load("measure"));
}
#endif

}  // namespace

extern "C" OrtStatus* register_from_program(OrtSessionOptions* options, const OrtApiBase*) {
  static const Operator same("Same", {{kAny}}, {{kAny}},
                             [](Context context) { pass(context, 0, 0); });
  static Ort::CustomOpDomain domain("org.example");
  domain.Add(&same);
  return Ort::GetApi().AddCustomOpDomain(options, domain);
}

int main(int /*count*/, char** arguments) {
  return run_scenario({{"kernels", kernels},
                       {"arities", arities},
                       {"overloads", overloads},
                       {"strings", strings},
                       {"failures", failures},
#if ORT_API_VERSION >= 24
                       {"shape_rules", shape_rules},
                       {"mixed_types", mixed_types},
#endif
                       {"libraries", libraries}},
                      arguments);
}
