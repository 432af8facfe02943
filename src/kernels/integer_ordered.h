// The form of eight-bit weights where products are exact by themselves: a panel is its steps in
// order of depth, in blocks, the last of which is filled with zeros.
#pragma once

#include "kernels/integer_tile.h"

#ifdef __ARM_NEON
#include "kernels/integer_neon.h"
#endif

namespace redshank::kernels::REDSHANK_ISA {

#ifndef __ARM_NEON

inline constexpr int kBlockSteps = 1;
inline constexpr uint32_t kWeightBias = 0;

inline void arrange(Bits (& /*block*/)[kBlockSteps][kPanelVectors]) {}

/// Adds the products of `steps` steps.
template <int Height>
void add_steps(Bits (&sums)[Height][kPanelVectors], const uint8_t* const (&rows)[Height],
               const char* weights, Index steps, Fetcher& next) {
  const auto add_step = [&](Index k) {
    // A single row reads each weight once and in order, which the hardware follows best unaided.
    if constexpr (Height > 1) next.step();
    const Bits left = read<Bits>(weights + k * kPanelWidth);
    const Bits right = read<Bits>(weights + k * kPanelWidth + kVectorBytes);
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      const Bits x = broadcast_word(rows[r] + k);
      add_byte_products(sums[r][0], x, left);
      add_byte_products(sums[r][1], x, right);
    }
  };

#ifdef REDSHANK_VNNI
  // Were g++ to unroll this itself, it would copy every sum on every trip.
  Index k = steps % 2 * kStepDepth;
  if (k != 0) add_step(0);
  for (; k < steps * kStepDepth; k += 2 * kStepDepth) {
    add_step(k);
    add_step(k + kStepDepth);
  }
#else
  for (Index k = 0; k < steps * kStepDepth; k += kStepDepth) add_step(k);
#endif
}

#endif

inline Index step_count(const IntegerPanel& panel) { return panel.steps[0]; }

inline Index fetch_count(const IntegerPanel& panel) {
  return (step_count(panel) + kBlockSteps - 1) / kBlockSteps;
}

inline void plan_panel(const IntegerPlan& args) {
  Bits sums[kPanelVectors] = {};
  for (Index i = 0; i < args.steps.count; ++i) {
    for (Index v = 0; v < kPanelVectors; ++v) {
      const auto weights = read<Bits>(args.steps.weights + i * kStepBytes + v * kVectorBytes);
      add_byte_products(sums[v], Bits{} + 0x01010101U, weights);
    }
  }
  const auto bytes = static_cast<size_t>(args.columns) * sizeof(int32_t);
  __builtin_memcpy(args.sums, sums, bytes);
  __builtin_memset(args.offsets, 0, bytes);

  IntegerPanel& panel = *args.panel;
  panel = {.start = panel.start, .steps = {static_cast<uint32_t>(args.steps.count)}};
  panel.size = whole_cache_lines(fetch_count(panel) * kBlockSteps * kStepBytes);
}

inline void pack_panel(const IntegerPack& args) {
  char* const start = static_cast<char*>(args.packed) + args.panel->start;
  for (Index first = 0; first < args.steps.count; first += kBlockSteps) {
    Bits block[kBlockSteps][kPanelVectors] = {};
    for (Index i = 0; i < smaller(kBlockSteps, args.steps.count - first); ++i)
      __builtin_memcpy(block[i], args.steps.weights + (first + i) * kStepBytes, kStepBytes);
    arrange(block);
    __builtin_memcpy(start + first * kStepBytes, block, sizeof block);
  }
}

template <int Height>
void add_products(IntegerTile<Height>& tile, const uint8_t* const (&rows)[Height],
                  const IntegerPanel& panel, const char* start, Fetcher& next) {
  add_steps(tile.sums, rows, start, step_count(panel), next);
}

}  // namespace redshank::kernels::REDSHANK_ISA
