// The numbers that onnx.proto gives to the fields that Redshank reads or writes.
#pragma once

#include <cstdint>

namespace redshank::formats {

/// Before this version of the format, every initializer had to be listed as an input.
inline constexpr std::int64_t kFirstIrWithOverrides = 4;

struct ModelProto {
  enum : std::uint32_t {
    kIrVersion = 1,
    kProducerName = 2,
    kProducerVersion = 3,
    kDomain = 4,
    kModelVersion = 5,
    kDocString = 6,
    kGraph = 7,
    kOpsetImport = 8,
    kMetadataProps = 14,
    kFunctions = 25,
  };
};

struct OperatorSetIdProto {
  enum : std::uint32_t { kDomain = 1, kVersion = 2 };
};

struct FunctionProto {
  enum : std::uint32_t {
    kName = 1,
    kInput = 4,
    kOutput = 5,
    kNode = 7,
    kOpsetImport = 9,
    kDomain = 10,
    kAttributeDefault = 11,
    kOverload = 13,
  };
};

struct GraphProto {
  enum : std::uint32_t {
    kNode = 1,
    kName = 2,
    kInitializer = 5,
    kDocString = 10,
    kInput = 11,
    kOutput = 12,
    kValueInfo = 13,
    kSparseInitializer = 15,
  };
};

struct NodeProto {
  enum : std::uint32_t {
    kInput = 1,
    kOutput = 2,
    kName = 3,
    kOpType = 4,
    kAttribute = 5,
    kDomain = 7,
    kOverload = 8,
  };
};

struct AttributeProto {
  enum : std::uint32_t {
    kName = 1,
    kFloat = 2,
    kInt = 3,
    kString = 4,
    kTensor = 5,
    kGraph = 6,
    kFloats = 7,
    kInts = 8,
    kStrings = 9,
    kTypeProto = 14,
    kType = 20,
    kReference = 21,
    kSparseTensor = 22,
  };

  enum class Type : std::int32_t {
    Undefined = 0,
    Float = 1,
    Int = 2,
    String = 3,
    Tensor = 4,
    Graph = 5,
    Floats = 6,
    Ints = 7,
    Strings = 8,
    SparseTensor = 11,
    TypeProto = 13,
  };
};

struct TensorProto {
  enum : std::uint32_t {
    kDims = 1,
    kDataType = 2,
    kFloatData = 4,
    kInt32Data = 5,
    kStringData = 6,
    kInt64Data = 7,
    kName = 8,
    kRawData = 9,
    kDoubleData = 10,
    kUInt64Data = 11,
    kExternalData = 13,
    kDataLocation = 14,
  };
};

struct SparseTensorProto {
  enum : std::uint32_t { kValues = 1, kIndices = 2, kDims = 3 };
};

struct ValueInfoProto {
  enum : std::uint32_t { kName = 1, kType = 2 };
};

struct TypeProto {
  enum : std::uint32_t {
    kTensor = 1,
    kSequence = 4,
    kMap = 5,
    kDenotation = 6,
    kOpaque = 7,
    kSparseTensor = 8,
    kOptional = 9,
  };
};

struct TensorTypeProto {
  enum : std::uint32_t { kElementType = 1, kShape = 2 };
};

/// TypeProto.Sequence and TypeProto.Optional.
struct HolderTypeProto {
  enum : std::uint32_t { kHeldType = 1 };
};

struct MapTypeProto {
  enum : std::uint32_t { kKeyType = 1, kValueType = 2 };
};

struct TensorShapeProto {
  enum : std::uint32_t { kDim = 1 };
};

struct DimensionProto {
  enum : std::uint32_t { kValue = 1, kParam = 2, kDenotation = 3 };
};

}  // namespace redshank::formats
