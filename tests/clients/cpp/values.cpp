// Every kind of value, into and out of a model.

#include <cstring>

#include "scenario.h"

namespace {

Ort::Session load(const char* path) {
  static const Ort::Env env(ORT_LOGGING_LEVEL_FATAL, "client");
  return {env, path, Ort::SessionOptions()};
}

Ort::Value allocate(ONNXTensorElementDataType type, int64_t size) {
  return Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), &size, 1, type);
}

std::vector<std::string> strings_in(const Ort::Value& value) {
  std::vector<std::string> strings(value.GetTensorTypeAndShapeInfo().GetElementCount());
  for (size_t i = 0; i < strings.size(); ++i) strings[i] = value.GetStringTensorElement(i);
  return strings;
}

std::string spell(const Ort::TypeInfo& type) {
  switch (type.GetONNXType()) {
    case ONNX_TYPE_SEQUENCE:
      return "seq " + spell(type.GetSequenceTypeInfo().GetSequenceElementType());
    case ONNX_TYPE_OPTIONAL:
      return "optional " + spell(type.GetOptionalTypeInfo().GetOptionalElementType());
    case ONNX_TYPE_MAP: {
      const auto map = type.GetMapTypeInfo();
      return "map " + std::to_string(map.GetMapKeyType()) + " to " + spell(map.GetMapValueType());
    }
    default: return "tensor " + std::to_string(type.GetTensorTypeAndShapeInfo().GetElementType());
  }
}

void print_signature(const Ort::Session& session) {
  std::cout << spell(session.GetInputTypeInfo(0)) << " -> " << spell(session.GetOutputTypeInfo(0))
            << '\n';
}

void strings() {
  Ort::Session session = load("strings.onnx");
  Ort::Value x = allocate(ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, 3);
  const char* const words[] = {"one", "", "three"};
  x.FillStringTensor(words, 3);
  x.FillStringTensorElement("a string that is too long to lie in place: żółw", 0);
  std::memcpy(x.GetResizedStringTensorElementBuffer(2, 2), "ok", 2);

  const Ort::Value y = run(session, x);
  print("elements", strings_in(y));
  std::string content(y.GetStringTensorDataLength(), '?');
  std::vector<size_t> offsets(6);
  y.GetStringTensorContent(content.data(), content.size(), offsets.data(), offsets.size());
  print(content, offsets);

  Ort::Value supplied = allocate(ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, 6);
  session.Run({}, kX, &x, 1, kY, &supplied, 1);
  print("preallocated", elements<std::string>(supplied));
}

void sequences() {
  Ort::Session session = load("sequence.onnx");
  print_signature(session);
  std::vector<Ort::Value> items;
  items.push_back(tensor<float>({1, 2}, {2}));
  items.push_back(tensor<float>({3}, {1}));
  items.push_back(tensor<float>({4, 5, 6}, {3}));

  const Ort::Value y = run(session, Ort::Value::CreateSequence(items));
  std::cout << spell(y.GetTypeInfo()) << ' ' << y.IsTensor() << '\n';
  for (size_t i = 0; i < y.GetCount(); ++i) {
    print("item", elements<float>(y.GetValue(i, Ort::AllocatorWithDefaultOptions())));
  }
}

void maps() {
  Ort::AllocatorWithDefaultOptions allocator;
  Ort::Session zipping = load("zip_map.onnx");
  print_signature(zipping);
  const Ort::Value rows = run(zipping, tensor<float>({1, 2, 3, 4}, {2, 2}));
  std::cout << spell(rows.GetTypeInfo()) << '\n';
  for (size_t i = 0; i < rows.GetCount(); ++i) {
    const Ort::Value map = rows.GetValue(i, allocator);
    print("keys", strings_in(map.GetValue(0, allocator)));
    print("values", elements<float>(map.GetValue(1, allocator)));
  }

  Ort::Session vectorizing = load("vectorizer.onnx");
  print_signature(vectorizing);
  Ort::Value keys = tensor<int64_t>({30, 10}, {2});
  Ort::Value values = tensor<float>({3, 1}, {2});
  print("vector", elements<float>(run(vectorizing, Ort::Value::CreateMap(keys, values))));
}

void optionals() {
  Ort::Session session = load("optional.onnx");
  print_signature(session);
  print("given", elements<float>(run(session, tensor<float>({1}, {1}))));
  std::cout << "left out: " << session.Run({}, nullptr, nullptr, 0, kY, 1)[0].HasValue() << '\n';
}

void memory() {
  Ort::Session session = load("affine.onnx");
  const auto info = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::cout << info.GetAllocatorName() << info.GetAllocatorType() << info.GetDeviceId()
            << info.GetDeviceType() << info.GetMemoryType()
            << (info == Ort::MemoryInfo("Cpu", OrtArenaAllocator, 0, OrtMemTypeDefault)) << '\n';

  Ort::Allocator allocator(session, info);
  const auto block = allocator.GetAllocation(100);
  const int64_t shape[] = {1, 2};
  Ort::Value x = Ort::Value::CreateTensor<float>(allocator, shape, 2);
  x.At<float>({0, 0}) = 1;
  x.At<float>({0, 1}) = 2;
  const Ort::Value y = run(session, x);
  print(allocator.GetInfo().GetAllocatorName(), elements<float>(y));
  std::cout << y.GetTensorMemoryInfo().GetDeviceType() << y.IsSparseTensor() << '\n';

  float too_small = 0;
  print_failure("small buffer", [&] { Ort::Value::CreateTensor(info, &too_small, 1, shape, 2); });
  print("empty", run(session, tensor<float>({}, {0, 2})).GetTensorTypeAndShapeInfo().GetShape());
}

template <typename T>
void print_indices(const Ort::Value& value, OrtSparseIndicesFormat which) {
  size_t count = 0;
  const T* const first = value.GetSparseTensorIndicesData<T>(which, count);
  const auto info = value.GetSparseTensorIndicesTypeShapeInfo(which);
  print("indices of type " + std::to_string(info.GetElementType()), info.GetShape());
  print("which are", std::vector<T>(first, first + count));
}

void print_sparse(const Ort::Value& value) {
  const OrtSparseFormat format = value.GetSparseFormat();
  std::cout << value.IsSparseTensor() << value.IsTensor() << value.HasValue() << ' '
            << value.GetTypeInfo().GetONNXType() << " format " << format << '\n';
  print("dense shape", value.GetTensorTypeAndShapeInfo().GetShape());
  print("by its type", value.GetTypeInfo().GetTensorTypeAndShapeInfo().GetShape());

  const auto info = value.GetSparseTensorValuesTypeAndShapeInfo();
  print("values of type " + std::to_string(info.GetElementType()), info.GetShape());
  if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
    print_failure("as numbers", [&] { value.GetSparseTensorValues<float>(); });
    std::cout << value.GetStringTensorDataLength() << value.GetStringTensorElement(1) << '\n';
  } else {
    const float* const first = value.GetSparseTensorValues<float>();
    print("which are", std::vector<float>(first, first + info.GetElementCount()));
  }

  if (format == ORT_SPARSE_COO) print_indices<int64_t>(value, ORT_SPARSE_COO_INDICES);
  if (format == ORT_SPARSE_CSRC) print_indices<int64_t>(value, ORT_SPARSE_CSR_INNER_INDICES);
  if (format == ORT_SPARSE_CSRC) print_indices<int64_t>(value, ORT_SPARSE_CSR_OUTER_INDICES);
  if (format == ORT_SPARSE_BLOCK_SPARSE)
    print_indices<int32_t>(value, ORT_SPARSE_BLOCK_SPARSE_INDICES);
}

/// The matrix ((0, 5), (7, 0)) in each format.
struct Sparse {
  Ort::Value empty(ONNXTensorElementDataType type) const {
    return Ort::Value::CreateSparseTensor(Ort::AllocatorWithDefaultOptions(), {shape, 2}, type);
  }

  Ort::Value over_values(bool in_blocks = false) {
    return Ort::Value::CreateSparseTensor(memory, values, {shape, 2},
                                          {in_blocks ? blocks : blocks + 2, in_blocks ? 3U : 1U});
  }

  /// Copies of `data` in COO twice, then CSR, then blocks.
  std::vector<Ort::Value> filled(ONNXTensorElementDataType type, const void* data) const {
    std::vector<Ort::Value> all;
    const auto next = [&]() -> Ort::Value& { return all.emplace_back(empty(type)); };
    const Ort::Value::OrtSparseValuesParam list{blocks + 2, 1, {data}};
    next().FillSparseTensorCoo(memory, list, positions, 2);
    next().FillSparseTensorCoo(memory, list, coordinates, 4);
    next().FillSparseTensorCsr(memory, list, columns, 2, starts, 3);
    next().FillSparseTensorBlockSparse(memory, {blocks, 3, {data}}, {shape, 2}, block_indices);
    return all;
  }

  /// The same over this object's memory.
  std::vector<Ort::Value> borrowed() {
    std::vector<Ort::Value> all;
    all.emplace_back(over_values()).UseCooIndices(positions, 2);
    all.emplace_back(over_values()).UseCooIndices(coordinates, 4);
    all.emplace_back(over_values()).UseCsrIndices(columns, 2, starts, 3);
    all.emplace_back(over_values(true)).UseBlockSparseIndices({shape, 2}, block_indices);
    return all;
  }

  Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  int64_t shape[2] = {2, 2};
  float values[2] = {5, 7};
  int64_t positions[2] = {1, 2};
  int64_t coordinates[4] = {0, 1, 1, 0};
  int64_t columns[2] = {1, 0};
  int64_t starts[3] = {0, 1, 2};
  int64_t blocks[3] = {1, 1, 2};
  int32_t block_indices[4] = {0, 1, 1, 0};
};

void sparse_formats() {
  constexpr auto kFloat = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  Sparse matrix;
  const char* const words[] = {"five", "seven"};
  const std::vector<Ort::Value> groups[] = {
      matrix.filled(kFloat, matrix.values), matrix.borrowed(),
      matrix.filled(ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, words)};
  matrix.values[0] = 6;
  for (const std::vector<Ort::Value>& group : groups) {
    for (const Ort::Value& value : group) print_sparse(value);
  }
  std::cout << "without indices: " << matrix.over_values().GetSparseFormat() << '\n';

  const int64_t none = 0;
  Ort::Value zeros = matrix.empty(kFloat);
  zeros.FillSparseTensorCsr(matrix.memory, {&none, 1, {nullptr}}, nullptr, 0, nullptr, 0);
  print_sparse(zeros);
}

void sparse_runs() {
  Sparse matrix;
  Ort::Session product = load("sparse_product.onnx");
  const Ort::TypeInfo type = product.GetInputTypeInfo(0);
  print(std::to_string(type.GetONNXType()), type.GetTensorTypeAndShapeInfo().GetShape());

  // ONNX Runtime multiplies only by coordinates and by rows.
  const std::vector<Ort::Value> all = matrix.borrowed();
  for (const int i : {1, 2}) print("y", elements<float>(run(product, all[i])));
  print_failure("dense", [&] { run(product, tensor<float>({0, 5, 7, 0}, {2, 2})); });

  Ort::Session echo = load("sparse_echo.onnx");
  for (const Ort::Value& x : all) print_sparse(echo.Run({}, kX, &x, 1, kX, 1).front());
}

#if ORT_API_VERSION >= 24
void packed() {
  Ort::Session session = load("int4.onnx");
  print_signature(session);
  Ort::Value x = allocate(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4, 6);
  std::memcpy(x.GetTensorMutableRawData(), "\x8F\x21\x70", x.GetTensorSizeInBytes());

  const Ort::Value y = run(session, x);
  const auto* const bytes = static_cast<const uint8_t*>(y.GetTensorRawData());
  print("bytes", std::vector<int>(bytes, bytes + y.GetTensorSizeInBytes()));
}

void shapes() {
  const std::vector<std::string> names = {"batch", ""};
  const Ort::TensorTypeAndShapeInfo info(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, {-1, 3}, &names);
  print(std::to_string(info.GetElementType()), info.GetShape());
  print("names", info.GetSymbolicDimensions());
}
#endif

}  // namespace

int main(int /*count*/, char** arguments) {
  return run_scenario({{"strings", strings},
                       {"sequences", sequences},
                       {"maps", maps},
                       {"optionals", optionals},
                       {"sparse_formats", sparse_formats},
                       {"sparse_runs", sparse_runs},
#if ORT_API_VERSION >= 24
                       {"packed", packed},
                       {"shapes", shapes},
#endif
                       {"memory", memory}},
                      arguments);
}
