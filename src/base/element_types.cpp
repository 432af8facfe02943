#include "base/element_types.h"

namespace redshank {
namespace {

struct Description {
  std::string_view name;
  std::size_t size;
};

Description describe(ElementType type) {
  using enum ElementType;
  switch (type) {
    case Float32: return {"float32", 4};
    case UInt8: return {"uint8", 1};
    case Int8: return {"int8", 1};
    case UInt16: return {"uint16", 2};
    case Int16: return {"int16", 2};
    case Int32: return {"int32", 4};
    case Int64: return {"int64", 8};
    case Bool: return {"bool", 1};
    case Float16: return {"float16", 2};
    case Float64: return {"float64", 8};
    case UInt32: return {"uint32", 4};
    case UInt64: return {"uint64", 8};
    case BFloat16: return {"bfloat16", 2};
    case Undefined: break;
  }
  return {"undefined", 0};
}

}  // namespace

std::string_view to_string(ElementType type) { return describe(type).name; }
std::size_t size_of(ElementType type) { return describe(type).size; }

}  // namespace redshank
