#include "ort/elements.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/element_count.h"
#include "base/error.h"
#include "redshank/device.h"

namespace redshank::ort {
namespace {

/// ONNX Runtime's numbers are ONNX's up to this type. It took up the next three in another order.
constexpr int kLastInCommon = static_cast<int>(ElementType::Float4E2M1);
constexpr ElementType kRenumbered[] = {ElementType::UInt2, ElementType::Int2,
                                       ElementType::Float8E8M0};

/// How many elements share a byte.
std::size_t packing_of(ElementType type) {
  switch (type) {
    case ElementType::UInt4:
    case ElementType::Int4:
    case ElementType::Float4E2M1: return 2;
    case ElementType::UInt2:
    case ElementType::Int2: return 4;
    default: return 1;
  }
}

std::size_t count_elements(Tensor::Sizes shape) {
  if (const std::optional<Index> count = element_count(shape)) return *count;
  fail(ErrorCode::InvalidArgument, "A tensor cannot have the shape {}.", to_string(shape));
}

/// The engine's elements, or the client's if they are plain.
std::span<std::uint8_t> bytes_of(const Tensor& tensor) {
  return {static_cast<std::uint8_t*>(tensor.data()), tensor.size() * size_of(tensor.type())};
}

void pack(std::span<const std::uint8_t> elements, std::size_t packing, std::uint8_t* packed) {
  const std::size_t bits = 8 / packing;
  std::fill_n(packed, (elements.size() + packing - 1) / packing, 0);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    packed[i / packing] |= (elements[i] & ((1U << bits) - 1)) << (i % packing * bits);
  }
}

void unpack(const std::uint8_t* packed, std::size_t packing, std::span<std::uint8_t> elements) {
  const std::size_t bits = 8 / packing;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    elements[i] = (packed[i / packing] >> (i % packing * bits)) & ((1U << bits) - 1);
  }
}

}  // namespace

ElementType to_element_type(ONNXTensorElementDataType type) {
  if (type < 1 || type > kLastInCommon + std::ssize(kRenumbered)) {
    fail(ErrorCode::InvalidArgument, "A tensor cannot have element type {}.", int{type});
  }
  return type <= kLastInCommon ? static_cast<ElementType>(type)
                               : kRenumbered[type - kLastInCommon - 1];
}

ONNXTensorElementDataType to_number(ElementType type) {
  if (static_cast<int>(type) <= kLastInCommon) return static_cast<ONNXTensorElementDataType>(type);

  const ElementType* const found = std::ranges::find(kRenumbered, type);
  if (found == std::end(kRenumbered)) {
    fail(ErrorCode::NotImplemented, "Redshank's C ABI does not carry {}.", to_string(type));
  }
  return static_cast<ONNXTensorElementDataType>(kLastInCommon + 1 + (found - kRenumbered));
}

bool is_plain(ElementType type) { return type != ElementType::String && packing_of(type) == 1; }

std::size_t client_size(ElementType type, Tensor::Sizes shape) {
  const std::size_t packing = packing_of(type);
  return (count_elements(shape) * size_of(type) + packing - 1) / packing;
}

Tensor allocate_for_client(ElementType type, Tensor::Sizes shape) {
  if (is_plain(type)) return Tensor::allocate(type, shape);

  const auto holding = [&](const auto& elements) {
    return Tensor::borrow(type, shape, elements->data(), {}, elements);
  };
  return type == ElementType::String
             ? holding(std::make_shared<std::vector<std::string>>(count_elements(shape)))
             : holding(std::make_shared<std::vector<std::uint8_t>>(client_size(type, shape)));
}

std::span<std::string> client_strings(const Tensor& tensor) {
  if (tensor.type() != ElementType::String) {
    fail(ErrorCode::InvalidArgument, "The tensor holds {}, not strings.", to_string(tensor.type()));
  }
  return {static_cast<std::string*>(tensor.data()), static_cast<std::size_t>(tensor.size())};
}

void copy_to_client(const Tensor& source, const Tensor& target) {
  auto* const bytes = static_cast<std::uint8_t*>(target.data());
  if (is_plain(source.type())) {
    std::ranges::copy(bytes_of(source), bytes);
  } else if (source.type() == ElementType::String) {
    std::ranges::copy(source.elements<std::string_view>(), client_strings(target).begin());
  } else {
    pack(bytes_of(source), packing_of(source.type()), bytes);
  }
}

Tensor copy_for_client(const Tensor& tensor) {
  Tensor copy = allocate_for_client(tensor.type(), tensor.shape());
  copy_to_client(tensor, copy);
  return copy;
}

Tensor copy_for_engine(const Tensor& tensor) {
  if (is_plain(tensor.type())) return download(tensor);
  if (tensor.type() == ElementType::String) {
    const std::span<const std::string> strings = client_strings(tensor);
    return Tensor::of_strings(tensor.shape(),
                              std::vector<std::string_view>(strings.begin(), strings.end()));
  }

  Tensor copy = Tensor::allocate(tensor.type(), tensor.shape());
  unpack(static_cast<const std::uint8_t*>(tensor.data()), packing_of(tensor.type()),
         bytes_of(copy));
  return copy;
}

}  // namespace redshank::ort
