// A library of custom operators. It is not linked to ONNX Runtime, and says when it is unloaded.

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <iostream>
#include <vector>

namespace {

struct NegateKernel {
  void Compute(OrtKernelContext* handle) {
    const Ort::KernelContext context(handle);
    const Ort::ConstValue x = context.GetInput(0);
    const auto info = x.GetTensorTypeAndShapeInfo();
    float* const y = context.GetOutput(0, info.GetShape()).GetTensorMutableData<float>();
    for (size_t i = 0; i < info.GetElementCount(); ++i) y[i] = -x.GetTensorData<float>()[i];
  }
};

struct Negate : Ort::CustomOpBase<Negate, NegateKernel> {
  void* CreateKernel(const OrtApi&, const OrtKernelInfo*) const { return new NegateKernel; }
  const char* GetName() const { return "Negate"; }
  size_t GetInputTypeCount() const { return 1; }
  size_t GetOutputTypeCount() const { return 1; }
  auto GetInputType(size_t) const { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }
  auto GetOutputType(size_t) const { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }
};

struct Library {
  ~Library() { std::cout << "unloaded\n"; }

  Negate negate;
  std::vector<Ort::CustomOpDomain> domains;
} library;

}  // namespace

extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* base) {
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  Ort::CustomOpDomain& domain = library.domains.emplace_back("org.example");
  domain.Add(&library.negate);
  return Ort::GetApi().AddCustomOpDomain(options, domain);
}
