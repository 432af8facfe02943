#include "compute/peaks.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

#include "base/buffer.h"
#include "base/cpu.h"
#include "compute/gemm.h"

namespace redshank::compute {
namespace {

template <typename Work>
double best_seconds(int tries, const Work& work) {
  using Clock = std::chrono::steady_clock;
  auto best = Clock::duration::max();
  for (int i = 0; i < tries; ++i) {
    const Clock::time_point start = Clock::now();
    work();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double>(best).count();
}

double measure_gflops(Crew& crew) {
  constexpr Index kDepth = 192;
  constexpr Index kRepeats = 200;
  const kernels::Table& kernels = active_kernels();
  const Index rows = 2 * kernels.tile_rows;
  const Index columns = kernels.panel_width;
  const Index tasks = 16 * Index{crew.size()};

  Buffer operand(kDepth * std::max(rows, columns) * kFloatSize);
  std::memset(operand.data(), 0, operand.size());
  const double seconds = best_seconds(30, [&] {
    crew.for_each(tasks, [&](Index, int) {
      std::vector<float> sums(rows * columns);
      const kernels::Gemm gemm{.rows = rows,
                               .columns = columns,
                               .depth = kDepth,
                               .a = {operand.as<float>(), kDepth},
                               .b = operand.data(),
                               .c = {sums.data(), columns}};
      for (Index i = 0; i < kRepeats; ++i) kernels.gemm(gemm);
    });
  });
  return 2e-9 * static_cast<double>(tasks * kRepeats * rows * columns * kDepth) / seconds;
}

double measure_bandwidth(Crew& crew) {
  PackedMatrix weights{nullptr, 1024, 65536};
  Buffer buffer(weights.bytes());
  std::memset(buffer.data(), 0, buffer.size());
  weights.data = buffer.data();

  const std::vector<float> row(weights.depth);
  std::vector<float> sums(weights.columns);
  const Blocking blocking(1, weights.columns, weights.depth, crew.size());
  const double seconds = best_seconds(
      8, [&] { multiply(blocking, {row.data(), 0}, weights, {sums.data(), 0}, {}, crew); });
  return 1e-9 * static_cast<double>(buffer.size()) / seconds;
}

}  // namespace

Peaks measure_peaks(Crew& crew) { return {measure_gflops(crew), measure_bandwidth(crew)}; }

}  // namespace redshank::compute
