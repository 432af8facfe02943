// Brings weights to the form in integer_sorted.h.
#pragma once

#include "kernels/integer_sorted.h"

namespace redshank::kernels::REDSHANK_ISA {

/// The sums of the positive and of the negative weights whose products share 16 bits.
struct Reach {
  PanelShorts up;
  PanelShorts down;

  [[nodiscard]] PanelShorts saturates() const { return (up > 128) | (down < -128); }
  Reach operator+(const Reach& other) const { return {up + other.up, down + other.down}; }
};

/// One vector of a step, as the first and the second weight of each pair.
struct Pairs {
  PanelShorts first;
  PanelShorts second;

  static Pairs of(Bits bytes) {
    return {__builtin_bit_cast(PanelShorts, bytes << 8) >> 8,
            __builtin_bit_cast(PanelShorts, bytes) >> 8};
  }

  [[nodiscard]] PanelShorts bytes() const { return (first & 255) | (second * 256); }

  [[nodiscard]] Reach reach() const {
    const PanelShorts up = (first & (first > 0)) + (second & (second > 0));
    return {up, first + second - up};
  }
};

struct Step {
  Index position;
  Pairs pairs[kPanelVectors];
  PanelShorts flipped[kPanelVectors];  // all ones for each pair that must be
};

/// Gives emit(kind, step) every step of a panel, some of them split in two.
template <typename Emit>
class Sorter {
 public:
  explicit Sorter(Emit emit) : emit_(emit) {}

  void sort(IntegerSteps steps) {
    for (Index position = 0; position < steps.count; ++position) {
      const int8_t* const weights = steps.weights + position * kStepBytes;
      add(position, Pairs::of(read<Bits>(weights)), Pairs::of(read<Bits>(weights + sizeof(Bits))));
    }
    for (Index i = 0; i < waiting_; ++i) emit_(kPlain, singles_[i]);
  }

 private:
  // With this many to choose from, most steps find a twin if one in five pairings fits.
  static constexpr Index kMostWaiting = 12;

  void add(Index position, Pairs left, Pairs right) {
    const Step step{position, {left, right}, {left.reach().saturates(), right.reach().saturates()}};
    const bool flips_left = any(step.flipped[0]);
    const bool flips_right = any(step.flipped[1]);

    if (!flips_left && !flips_right) {
      find_twin(step);
    } else if (any((step.flipped[0] & (left.first == -128)) |
                   (step.flipped[1] & (right.first == -128)))) {
      // That weight has no negative, but one product alone never saturates.
      emit_(kPlain, Step{position, {{left.first, {}}, {right.first, {}}}, {}});
      emit_(kPlain, Step{position, {{{}, left.second}, {{}, right.second}}, {}});
    } else if (flips_left && flips_right) {
      emit_(kFlipBoth, step);
    } else {
      emit_(flips_left ? kFlipLeft : kFlipRight, step);
    }
  }

  void find_twin(const Step& step) {
    const Reach left = step.pairs[0].reach();
    const Reach right = step.pairs[1].reach();

    Index place = 0;
    while (place < waiting_ &&
           any((reaches_[place][0] + left).saturates() | (reaches_[place][1] + right).saturates()))
      ++place;

    if (place < waiting_) {
      emit_(kTwin, singles_[place]);
      emit_(kTwin, step);
      --waiting_;
      wait(place, singles_[waiting_]);
    } else if (waiting_ < kMostWaiting) {
      wait(waiting_++, step);
    } else {
      place = given_up_++ % kMostWaiting;
      emit_(kPlain, singles_[place]);
      wait(place, step);
    }
  }

  void wait(Index place, const Step& step) {
    singles_[place] = step;
    for (int v = 0; v < kPanelVectors; ++v) reaches_[place][v] = step.pairs[v].reach();
  }

  Emit emit_;
  Step singles_[kMostWaiting] = {};
  Reach reaches_[kMostWaiting][kPanelVectors] = {};
  Index waiting_ = 0;
  Index given_up_ = 0;
};

inline Bits sum_of_pairs(PanelShorts pairs, uint32_t factor) {
  return multiply_shorts(__builtin_bit_cast(Bits, pairs), Bits{} + factor * 0x10001U);
}

inline void plan_panel(const IntegerPlan& args) {
  IntegerPanel& panel = *args.panel;
  for (uint32_t& steps : panel.steps) steps = 0;
  Bits sums[kPanelVectors] = {};
  Bits offsets[kPanelVectors] = {};
  Index bytes = 0;

  Sorter([&](StepKind kind, const Step& step) {
    ++panel.steps[kind];
    bytes += step_bytes(kind);
    for (int v = 0; v < kPanelVectors; ++v) {
      sums[v] += sum_of_pairs(step.pairs[v].first + step.pairs[v].second, 1);
      offsets[v] += sum_of_pairs(step.pairs[v].first & step.flipped[v], 255);
    }
  }).sort(args.steps);

  panel.size = positions_bytes(panel) + whole_cache_lines(bytes);
  __builtin_memcpy(args.sums, sums, args.columns * sizeof(int32_t));
  __builtin_memcpy(args.offsets, offsets, args.columns * sizeof(int32_t));
}

inline void pack_panel(const IntegerPack& args) {
  const IntegerPanel& panel = *args.panel;
  char* const start = static_cast<char*>(args.packed) + panel.start;

  // Where the next step of each kind goes.
  uint32_t* positions[IntegerPanel::kKinds] = {reinterpret_cast<uint32_t*>(start)};
  char* weights[IntegerPanel::kKinds] = {start + positions_bytes(panel)};
  for (int kind = 0; kind + 1 < IntegerPanel::kKinds; ++kind) {
    positions[kind + 1] = positions[kind] + panel.steps[kind];
    weights[kind + 1] = weights[kind] + panel.steps[kind] * step_bytes(kind);
  }

  Sorter([&](StepKind kind, const Step& step) {
    *positions[kind]++ = static_cast<uint32_t>(step.position * kStepDepth);
    char*& to = weights[kind];
    for (int v = 0; v < kPanelVectors; ++v, to += sizeof(Bits)) {
      const auto [first, second] = step.pairs[v];
      write(to, Pairs{step.flipped[v] ? -first : first, second}.bytes());
    }
    for (int v = 0; v < kPanelVectors; ++v) {
      if (!flips(kind, v)) continue;
      write(to, __builtin_convertvector(step.flipped[v], PanelBytes));
      to += sizeof(PanelBytes);
    }
  }).sort(args.steps);
}

}  // namespace redshank::kernels::REDSHANK_ISA
