// The types in ONNX Runtime's C ABI, under its own names. An enum lists only the values in use.
// tests/clients/test_compiled.py holds all of this to ONNX Runtime's header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>

namespace redshank::ort {

// So that slots.inc is short.
using std::int32_t, std::int64_t, std::size_t, std::string_view, std::uint32_t, std::uint64_t;

/// ONNX Runtime's ORTCHAR_T: wchar_t on Windows, and char elsewhere.
using PathChar = std::filesystem::path::value_type;
using PathView = std::basic_string_view<PathChar>;

struct OrtAllocator;
struct OrtApi;
struct OrtApiBase;
struct OrtArenaCfg;
struct OrtCANNProviderOptions;
struct OrtCUDAProviderOptions;
struct OrtCUDAProviderOptionsV2;
struct OrtCompileApi;
struct OrtCustomOp;
struct OrtCustomOpDomain;
struct OrtDeviceEpIncompatibilityDetails;
struct OrtDnnlProviderOptions;
struct OrtEnv;
struct OrtEnvCreationOptions;
struct OrtEpApi;
struct OrtEpAssignedNode;
struct OrtEpAssignedSubgraph;
struct OrtEpDevice;
struct OrtExternalInitializerInfo;
struct OrtGraph;
struct OrtHardwareDevice;
struct OrtInteropApi;
struct OrtIoBinding;
struct OrtKernelContext;
struct OrtKernelInfo;
struct OrtKeyValuePairs;
struct OrtLogger;
struct OrtLoraAdapter;
struct OrtMIGraphXProviderOptions;
struct OrtMapTypeInfo;
struct OrtMemoryInfo;
struct OrtModel;
struct OrtModelEditorApi;
struct OrtModelMetadata;
struct OrtNode;
struct OrtOp;
struct OrtOpAttr;
struct OrtOpenVINOProviderOptions;
struct OrtOptionalTypeInfo;
struct OrtPrepackedWeightsContainer;
struct OrtROCMProviderOptions;
struct OrtRunOptions;
struct OrtSequenceTypeInfo;
struct OrtSession;
struct OrtSessionOptions;
struct OrtShapeInferContext;
struct OrtStatus;
struct OrtSyncStream;
struct OrtTensorRTProviderOptions;
struct OrtTensorRTProviderOptionsV2;
struct OrtTensorTypeAndShapeInfo;
struct OrtThreadPoolCallbacksConfig;
struct OrtThreadingOptions;
struct OrtTrainingApi;
struct OrtTypeInfo;
struct OrtValue;
struct OrtValueInfo;
struct OrtCustomHandleType;

enum ONNXTensorElementDataType : int;
enum OrtCompiledModelCompatibility : int;
enum OrtExecutionProviderDevicePolicy : int;
enum OrtLanguageProjection : int;

enum OrtErrorCode : int {
  ORT_OK = 0,
  ORT_FAIL = 1,
  ORT_INVALID_ARGUMENT = 2,
  ORT_NO_SUCHFILE = 3,
  ORT_RUNTIME_EXCEPTION = 6,
  ORT_INVALID_PROTOBUF = 7,
  ORT_NOT_IMPLEMENTED = 9,
  ORT_INVALID_GRAPH = 10,
  ORT_MODEL_LOAD_CANCELED = 12,
};

enum ONNXType : int {
  ONNX_TYPE_UNKNOWN = 0,
  ONNX_TYPE_TENSOR = 1,
  ONNX_TYPE_SEQUENCE = 2,
  ONNX_TYPE_MAP = 3,
  ONNX_TYPE_SPARSETENSOR = 5,
  ONNX_TYPE_OPTIONAL = 6,
};

enum OrtLoggingLevel : int {
  ORT_LOGGING_LEVEL_VERBOSE = 0,
  ORT_LOGGING_LEVEL_INFO = 1,
  ORT_LOGGING_LEVEL_WARNING = 2,
  ORT_LOGGING_LEVEL_ERROR = 3,
  ORT_LOGGING_LEVEL_FATAL = 4,
};

enum GraphOptimizationLevel : int {
  ORT_DISABLE_ALL = 0,
  ORT_ENABLE_BASIC = 1,
  ORT_ENABLE_EXTENDED = 2,
  ORT_ENABLE_LAYOUT = 3,
  ORT_ENABLE_ALL = 99,
};

enum ExecutionMode : int {
  ORT_SEQUENTIAL = 0,
  ORT_PARALLEL = 1,
};

enum OrtAllocatorType : int {
  OrtDeviceAllocator = 0,
};

enum OrtMemType : int {
  OrtMemTypeCPUOutput = -1,
  OrtMemTypeDefault = 0,
};

enum OrtDeviceMemoryType : int {
  OrtDeviceMemoryType_DEFAULT = 0,
  OrtDeviceMemoryType_HOST_ACCESSIBLE = 5,
};

enum OrtMemoryInfoDeviceType : int {
  OrtMemoryInfoDeviceType_CPU = 0,
  OrtMemoryInfoDeviceType_GPU = 1,
};

enum OrtHardwareDeviceType : int {
  OrtHardwareDeviceType_CPU = 0,
};

enum OrtSparseFormat : int {
  ORT_SPARSE_UNDEFINED = 0,
  ORT_SPARSE_COO = 1,
  ORT_SPARSE_CSRC = 2,
  ORT_SPARSE_BLOCK_SPARSE = 4,
};

enum OrtSparseIndicesFormat : int {
  ORT_SPARSE_COO_INDICES = 0,
  ORT_SPARSE_CSR_INNER_INDICES = 1,
  ORT_SPARSE_CSR_OUTER_INDICES = 2,
  ORT_SPARSE_BLOCK_SPARSE_INDICES = 3,
};

enum OrtOpAttrType : int {
  ORT_OP_ATTR_INT = 1,
  ORT_OP_ATTR_INTS = 2,
  ORT_OP_ATTR_FLOAT = 3,
  ORT_OP_ATTR_FLOATS = 4,
  ORT_OP_ATTR_STRING = 5,
  ORT_OP_ATTR_STRINGS = 6,
  ORT_OP_ATTR_TENSOR = 8,
};

enum OrtCustomOpInputOutputCharacteristic : int {
  INPUT_OUTPUT_REQUIRED = 0,
  INPUT_OUTPUT_OPTIONAL = 1,
  INPUT_OUTPUT_VARIADIC = 2,
};

using OrtLoggingFunction = void (*)(void* context, OrtLoggingLevel severity, const char* category,
                                    const char* id, const char* location, const char* message);
using RunAsyncCallbackFn = void (*)(void* context, OrtValue** outputs, size_t count,
                                    OrtStatus* status);
using OrtCustomCreateThreadFn = const OrtCustomHandleType* (*)(void* options, void (*work)(void*),
                                                               void* context);
using OrtCustomJoinThreadFn = void (*)(const OrtCustomHandleType* thread);
using EpSelectionDelegate = OrtStatus* (*)(const OrtEpDevice**, size_t, const OrtKeyValuePairs*,
                                           const OrtKeyValuePairs*, const OrtEpDevice**, size_t,
                                           size_t*, void*);
using RegisterCustomOpsFn = OrtStatus* (*)(OrtSessionOptions* options, const OrtApiBase* base);
using OrtExperimentalFnPtr = void (*)();

/// Clients call these members directly, and fill in allocators of their own. One from an old client
/// ends after Info.
struct OrtAllocator {
  uint32_t version;
  void* (*Alloc)(OrtAllocator* self, size_t size);
  void (*Free)(OrtAllocator* self, void* memory);
  const OrtMemoryInfo* (*Info)(const OrtAllocator* self);
  void* (*Reserve)(OrtAllocator* self, size_t size);

  // Each of these may be null.
  OrtStatus* (*GetStats)(const OrtAllocator* self, OrtKeyValuePairs** out){};
  void* (*AllocOnStream)(OrtAllocator* self, size_t size, OrtSyncStream* stream){};
  OrtStatus* (*Shrink)(OrtAllocator* self){};
};

struct OrtEnvCreationOptions {
  uint32_t version;
  int32_t logging_severity_level;
  const char* log_id;
  OrtLoggingFunction custom_logging_function;
  void* custom_logging_param;
  const OrtThreadingOptions* threading_options;
  const OrtKeyValuePairs* config_entries;
};

/// A client's operator. It ends with the last member that its version of the API has.
struct OrtCustomOp {
  uint32_t version;
  void* (*CreateKernel)(const OrtCustomOp* self, const OrtApi* api, const OrtKernelInfo* info);
  const char* (*GetName)(const OrtCustomOp* self);
  const char* (*GetExecutionProviderType)(const OrtCustomOp* self);
  ONNXTensorElementDataType (*GetInputType)(const OrtCustomOp* self, size_t index);
  size_t (*GetInputTypeCount)(const OrtCustomOp* self);
  ONNXTensorElementDataType (*GetOutputType)(const OrtCustomOp* self, size_t index);
  size_t (*GetOutputTypeCount)(const OrtCustomOp* self);
  void (*KernelCompute)(void* kernel, OrtKernelContext* context);
  void (*KernelDestroy)(void* kernel);

  // From kOptionalSince.
  OrtCustomOpInputOutputCharacteristic (*GetInputCharacteristic)(const OrtCustomOp*, size_t);
  OrtCustomOpInputOutputCharacteristic (*GetOutputCharacteristic)(const OrtCustomOp*, size_t);

  // Never called, as all memory is the CPU's.
  OrtMemType (*GetInputMemoryType)(const OrtCustomOp* self, size_t index);

  // From kVariadicSince.
  int (*GetVariadicInputMinArity)(const OrtCustomOp* self);
  int (*GetVariadicInputHomogeneity)(const OrtCustomOp* self);
  int (*GetVariadicOutputMinArity)(const OrtCustomOp* self);
  int (*GetVariadicOutputHomogeneity)(const OrtCustomOp* self);

  // From kStatusesSince. Each takes the place of its first version, unless it is null.
  OrtStatus* (*CreateKernelV2)(const OrtCustomOp* self, const OrtApi* api,
                               const OrtKernelInfo* info, void** kernel);
  OrtStatus* (*KernelComputeV2)(void* kernel, OrtKernelContext* context);

  // From kRulesSince.
  OrtStatus* (*InferOutputShapeFn)(const OrtCustomOp* self, OrtShapeInferContext* context);
  int (*GetStartVersion)(const OrtCustomOp* self);
  int (*GetEndVersion)(const OrtCustomOp* self);

  // From kAliasesSince. The first two give a hint, and are never called.
  size_t (*GetMayInplace)(int** inputs, int** outputs);
  void (*ReleaseMayInplace)(int* inputs, int* outputs);
  size_t (*GetAliasMap)(int** inputs, int** outputs);
  void (*ReleaseAliasMap)(int* inputs, int* outputs);
};

inline constexpr uint32_t kOptionalSince = 8;
inline constexpr uint32_t kVariadicSince = 14;
inline constexpr uint32_t kStatusesSince = 16;
inline constexpr uint32_t kRulesSince = 17;
inline constexpr uint32_t kAliasesSince = 18;

/// A function that `version` brought into a client's struct, or null if the struct is older.
template <typename Struct, typename Function>
Function member_since(const Struct& object, uint32_t version, Function Struct::* member) {
  return object.version >= version ? object.*member : nullptr;
}

}  // namespace redshank::ort
