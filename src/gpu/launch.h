// One call of a kernel: its sources, the definitions that it is built with, and its arguments.
//
// Sizes are arguments, so a program serves every shape. All else makes a program of its own.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.h"
#include "base/small_vector.h"
#include "base/text.h"
#include "redshank/element_type.h"

namespace redshank::gpu {

/// What a kernel reads a buffer as. It sees integers of up to 32 bits as int, Int64 as int2, and a
/// Block of 16 bytes as something that it can only store.
enum class Element : std::uint8_t { Float, Int8, UInt8, Int16, UInt16, Int32, Int64, Block };

Index size_of(Element element);

/// The element that moves this many bytes unchanged.
Element element_of_size(std::size_t bytes);

/// Float32 is read as such. Any type that kernels cannot compute in is read as its bits.
Element element_of(ElementType type);

struct Launch {
  /// How a kernel reaches an operand. All but the first give it four floats at a time.
  enum class Access : std::uint8_t { Single, Aligned, Repeated, Spaced };

  struct Operand {
    std::string name;
    const void* address;  // null for one that the kernel will not touch
    Element element;
    Access access;
    bool is_written;
    bool is_narrow = false;  // whether its buffer stores float16, which the context finds out
  };

  struct Parameter {
    std::string name;
    bool is_real;
    std::size_t count;  // zero for a lone number
  };

  /// `files` are in src/gpu/kernels/, and the last is the kernel.
  Launch(std::initializer_list<std::string_view> files) : sources(files) {}

  Launch& define(std::string_view name, const auto& value) {
    definitions += text("#define {} {}\n", name, value);
    return *this;
  }
  Launch& define(std::string_view name, bool value) { return define(name, value ? 1 : 0); }

  /// The kernel gets load_NAME(i), and for one that it writes store_NAME(i, value).
  Launch& read(std::string name, const void* address, Element element = Element::Float);
  Launch& write(std::string name, void* address, Element element = Element::Float);

  /// The kernel gets load4_NAME(i, count) or store4_NAME(i, count, value), for four floats that lie
  /// `step` apart, of which `count` are there. `in_fours` promises that every i is a multiple of
  /// four, and that there is room for four whatever the count.
  Launch& read4(std::string name, const void* address, bool in_fours, Index step = 1);
  Launch& write4(std::string name, void* address, bool in_fours, Index step = 1);

  /// The kernel gets a variable, or for a list NAME(i). Throws if an integer needs over 32 bits.
  Launch& integer(std::string name, Index value);
  Launch& integers(std::string name, std::span<const Index> values);
  Launch& real(std::string name, float value);
  Launch& reals(std::string name, std::span<const float> values);

  /// Everything that the program depends on.
  [[nodiscard]] std::string key() const;

  SmallVector<std::string_view, 4> sources;
  std::string definitions;
  std::vector<Operand> operands;
  std::vector<Parameter> parameters;
  std::vector<std::int32_t> words;  // of the parameters, end to end
};

/// Whether all of these are multiples of four.
constexpr bool are_fours(auto... counts) { return ((counts % 4 == 0) && ...); }

/// Throws unless a kernel can compute with this number.
std::int32_t to_word(Index value);

}  // namespace redshank::gpu
