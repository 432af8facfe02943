#include "base/element_types.h"

namespace redshank {
namespace {

struct Description {
  std::string_view name;
  std::string_view onnx_name;
  int bits;
};

constexpr Description describe(ElementType type) {
  using enum ElementType;
  switch (type) {
    case Float32: return {"float32", "float", 32};
    case UInt8: return {"uint8", "uint8", 8};
    case Int8: return {"int8", "int8", 8};
    case UInt16: return {"uint16", "uint16", 16};
    case Int16: return {"int16", "int16", 16};
    case Int32: return {"int32", "int32", 32};
    case Int64: return {"int64", "int64", 64};
    case String: return {"string", "string", 8 * sizeof(std::string_view)};
    case Bool: return {"bool", "bool", 8};
    case Float16: return {"float16", "float16", 16};
    case Float64: return {"float64", "double", 64};
    case UInt32: return {"uint32", "uint32", 32};
    case UInt64: return {"uint64", "uint64", 64};
    case Complex64: return {"complex64", "complex64", 64};
    case Complex128: return {"complex128", "complex128", 128};
    case BFloat16: return {"bfloat16", "bfloat16", 16};
    case Float8E4M3FN: return {"float8_e4m3fn", "float8e4m3fn", 8};
    case Float8E4M3FNUZ: return {"float8_e4m3fnuz", "float8e4m3fnuz", 8};
    case Float8E5M2: return {"float8_e5m2", "float8e5m2", 8};
    case Float8E5M2FNUZ: return {"float8_e5m2fnuz", "float8e5m2fnuz", 8};
    case UInt4: return {"uint4", "uint4", 4};
    case Int4: return {"int4", "int4", 4};
    case Float4E2M1: return {"float4_e2m1fn", "float4e2m1", 4};
    case Float8E8M0: return {"float8_e8m0fnu", "float8e8m0", 8};
    case UInt2: return {"uint2", "uint2", 2};
    case Int2: return {"int2", "int2", 2};
    case Float6E2M3: return {"float6_e2m3fn", "float6e2m3", 6};
    case Float6E3M2: return {"float6_e3m2fn", "float6e3m2", 6};
    case Undefined: break;
  }
  return {"undefined", "undefined", 0};
}

}  // namespace

std::string_view to_string(ElementType type) { return describe(type).name; }
std::string_view onnx_name(ElementType type) { return describe(type).onnx_name; }
int bits_of(ElementType type) { return describe(type).bits; }
std::size_t size_of(ElementType type) { return (describe(type).bits + 7) / 8; }

}  // namespace redshank
