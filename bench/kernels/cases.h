// What a kernel's benchmarks are made of.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/cpu.h"
#include "base/index.h"

namespace redshank::kernels {

/// Owns the operands of one benchmark.
class Operands {
 public:
  /// Values in [0.5, 1), which are in every function's domain and also are valid narrow weights.
  float* floats(Index count) {
    auto* const data = buffers_.emplace_back(count * sizeof(float)).as<float>();
    std::uniform_int_distribution<int> numerator(128, 255);
    for (Index i = 0; i < count; ++i) data[i] = static_cast<float>(numerator(random_)) / 256;
    return data;
  }

  Rows<const float> in(Index rows, Index columns) { return {floats(rows * columns), columns}; }
  Rows<float> out(Index rows, Index columns) { return {floats(rows * columns), columns}; }

  /// `count` values of any type, from element(i).
  template <typename T, typename Element>
  T* table(Index count, Element element) {
    T* const data = buffers_.emplace_back(count * sizeof(T)).template as<T>();
    for (Index i = 0; i < count; ++i) data[i] = static_cast<T>(element(i));
    return data;
  }

  /// The starts of `count` new arrays.
  const float* const* arrays(Index count, Index length) {
    auto* const starts = buffers_.emplace_back(count * sizeof(float*)).as<const float*>();
    for (Index i = 0; i < count; ++i) starts[i] = floats(length);
    return starts;
  }

 private:
  std::vector<Buffer> buffers_;
  std::minstd_rand random_;
};

template <typename Arguments>
struct Case {
  std::string name;
  Index items;  // floating-point operations for a product, and otherwise elements
  std::function<Arguments(Operands&)> arguments;
};

template <typename Arguments>
using Cases = std::vector<Case<Arguments>>;

template <typename Arguments>
void add(const std::string& name, void (*kernel)(const Arguments&), const Cases<Arguments>& cases) {
  for (const Case<Arguments>& one : cases) {
    benchmark::RegisterBenchmark((name + "/" + one.name).c_str(), [=](benchmark::State& state) {
      Operands operands;
      const Arguments arguments = one.arguments(operands);
      for (auto _ : state) kernel(arguments);
      state.SetItemsProcessed(state.iterations() * one.items);
    });
  }
}

/// For a list of kernels, where `table` is a Table and `family` holds the list's members.
#define REDSHANK_ADD_CASES(kernel, Arguments) \
  add(text(#kernel "/{}", table.name), family.kernel, kernel##_cases(table));

void add_decoder_kernels(const Table& table);
void add_image_kernels(const Table& table);
void add_integer_kernels(const Table& table);
void add_low_bit_kernels(const Table& table);
void add_quantize_kernels(const Table& table);
void add_rounded_kernels(const Table& table);

}  // namespace redshank::kernels
