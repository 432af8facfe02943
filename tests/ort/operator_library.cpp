// A library with one custom operator: org.example.Answer, which takes nothing and gives 42. It
// checks no status, as the tests check its result.

#include "ort/api.h"
#include "redshank/export.h"

namespace redshank::ort {
namespace {

const OrtApi* api;

constexpr OrtCustomOp kAnswer = [] {
  OrtCustomOp op{};
  op.version = 1;
  op.GetName = [](const OrtCustomOp*) { return "Answer"; };
  op.GetOutputTypeCount = [](const OrtCustomOp*) -> size_t { return 1; };
  op.GetOutputType = [](const OrtCustomOp*, size_t) { return ONNXTensorElementDataType{1}; };
  op.CreateKernel = [](const OrtCustomOp*, const OrtApi*, const OrtKernelInfo*) -> void* {
    return nullptr;
  };
  op.KernelDestroy = [](void*) {};
  op.KernelCompute = [](void*, OrtKernelContext* context) {
    OrtValue* output = nullptr;
    void* data = nullptr;
    api->KernelContext_GetOutput(context, 0, nullptr, 0, &output);
    api->GetTensorMutableData(output, &data);
    *static_cast<float*>(data) = 42;
  };
  return op;
}();

}  // namespace

/// It fails, with its operator added, if the options have the config entry "fail".
extern "C" REDSHANK_API OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                     const OrtApiBase* base) {
  api = base->GetApi(kApiVersion);
  OrtCustomOpDomain* domain = nullptr;
  api->CreateCustomOpDomain("org.example", &domain);
  api->CustomOpDomain_Add(domain, &kAnswer);
  api->AddCustomOpDomain(options, domain);
  api->ReleaseCustomOpDomain(domain);

  int must_fail = 0;
  api->HasSessionConfigEntry(options, "fail", &must_fail);
  return must_fail != 0 ? api->CreateStatus(ORT_INVALID_ARGUMENT, "As asked.") : nullptr;
}

}  // namespace redshank::ort
