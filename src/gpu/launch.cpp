#include "gpu/launch.h"

#include <bit>
#include <utility>

namespace redshank::gpu {
namespace {

Launch& add_vectors(Launch& launch, std::string name, const void* address, bool in_fours,
                    Index step, bool is_written) {
  using enum Launch::Access;
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(address) % (4 * sizeof(float)) == 0;
  Launch::Access access = step == 1 && in_fours && is_aligned ? Aligned : Spaced;
  if (step == 0 && !is_written) access = Repeated;
  if (access == Spaced) launch.integer(name + "_spacing", step);
  launch.operands.push_back({std::move(name), address, Element::Float, access, is_written});
  return launch;
}

}  // namespace

Index size_of(Element element) {
  constexpr Index kSizes[] = {4, 1, 1, 2, 2, 4, 8, 16};
  return kSizes[static_cast<int>(element)];
}

Element element_of_size(std::size_t bytes) {
  using enum Element;
  constexpr Element kByPower[] = {UInt8, UInt16, Int32, Int64, Block};
  return kByPower[std::countr_zero(bytes)];
}

Element element_of(ElementType type) {
  if (type == ElementType::Float32) return Element::Float;
  if (type == ElementType::Int8) return Element::Int8;
  return type == ElementType::Int16 ? Element::Int16 : element_of_size(redshank::size_of(type));
}

std::int32_t to_word(Index value) {
  if (!std::in_range<std::int32_t>(value)) {
    fail(ErrorCode::Fail, "A size of {} is too large for a device, whose kernels count in 32 bits.",
         value);
  }
  return static_cast<std::int32_t>(value);
}

Launch& Launch::read(std::string name, const void* address, Element element) {
  operands.push_back({std::move(name), address, element, Access::Single, false});
  return *this;
}

Launch& Launch::write(std::string name, void* address, Element element) {
  operands.push_back({std::move(name), address, element, Access::Single, true});
  return *this;
}

Launch& Launch::read4(std::string name, const void* address, bool in_fours, Index step) {
  return add_vectors(*this, std::move(name), address, in_fours || address == nullptr, step, false);
}

Launch& Launch::write4(std::string name, void* address, bool in_fours, Index step) {
  return add_vectors(*this, std::move(name), address, in_fours, step, true);
}

Launch& Launch::integer(std::string name, Index value) {
  parameters.push_back({std::move(name), false, 0});
  words.push_back(to_word(value));
  return *this;
}

Launch& Launch::integers(std::string name, std::span<const Index> values) {
  parameters.push_back({std::move(name), false, values.size()});
  for (const Index value : values) words.push_back(to_word(value));
  return *this;
}

Launch& Launch::real(std::string name, float value) {
  parameters.push_back({std::move(name), true, 0});
  words.push_back(std::bit_cast<std::int32_t>(value));
  return *this;
}

Launch& Launch::reals(std::string name, std::span<const float> values) {
  parameters.push_back({std::move(name), true, values.size()});
  for (const float value : values) words.push_back(std::bit_cast<std::int32_t>(value));
  return *this;
}

std::string Launch::key() const {
  std::string key = definitions;
  for (const std::string_view source : sources) (key += source) += ' ';
  for (const Operand& operand : operands) {
    key += operand.name;
    key += {static_cast<char>(operand.element), static_cast<char>(operand.access),
            static_cast<char>(operand.is_written), static_cast<char>(operand.is_narrow)};
  }
  for (const auto& [name, is_real, count] : parameters)
    (key += name) +=
        {is_real ? '.' : ':', static_cast<char>(count), static_cast<char>(count >> 8U)};
  return key;
}

}  // namespace redshank::gpu
