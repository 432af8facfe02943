// AMX's eight tile registers, as a product of 32 rows by a panel uses them: four for sums, two for
// activations and two for weights. Each holds 16 rows of 64 bytes.
//
// g++ 12's intrinsics do not say what memory they touch, so these are assembly.
#pragma once

#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {

/// While one exists, this thread's tile registers are configured.
class TileRegisters {
 public:
  static constexpr Index kRows = 16;
  static constexpr Index kSteps = 16;  // of four bytes of each row, that one instruction takes

  using Sums = Bits[2 * kRows][kPanelVectors];

  TileRegisters() {
    struct alignas(kCacheLine) Configuration {
      uint8_t palette[16] = {1};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Configuration kConfiguration;
    asm volatile("ldtilecfg %0" : : "m"(kConfiguration));
  }
  TileRegisters(const TileRegisters&) = delete;
  TileRegisters& operator=(const TileRegisters&) = delete;
  ~TileRegisters() { asm volatile("tilerelease"); }

  static void clear() {
    unrolled<4>([]<int Tile>() { asm volatile("tilezero %%tmm%c0" : : "i"(Tile)); });
  }

  static void start(const Sums& sums) {
    unrolled<4>([&]<int Tile>() { load<Tile>(&sums[Tile / 2 * kRows][Tile % 2], sizeof sums[0]); });
  }

  static void finish(Sums& sums) {
    unrolled<4>(
        [&]<int Tile>() { store<Tile>(&sums[Tile / 2 * kRows][Tile % 2], sizeof sums[0]); });
  }

  /// Adds kSteps steps of the rows from `upper` and, unless it is null, of those from `lower`.
  template <bool OfBytes>
  static void add(const void* upper, const void* lower, Index row_bytes, const char* weights) {
    load<4>(upper, row_bytes);
    load<6>(weights, kPanelVectors * kVectorBytes);
    multiply<OfBytes, 0, 4, 6>();
    load<7>(weights + kVectorBytes, kPanelVectors * kVectorBytes);
    multiply<OfBytes, 1, 4, 7>();
    if (lower == nullptr) return;

    load<5>(lower, row_bytes);
    multiply<OfBytes, 2, 5, 6>();
    multiply<OfBytes, 3, 5, 7>();
  }

 private:
  template <int Tile>
  static void load(const void* from, Index row_bytes) {
    asm volatile("tileloadd (%1,%2,1), %%tmm%c0"
                 :
                 : "i"(Tile), "r"(from), "r"(row_bytes)
                 : "memory");
  }

  template <int Tile>
  static void store(void* to, Index row_bytes) {
    asm volatile("tilestored %%tmm%c0, (%1,%2,1)"
                 :
                 : "i"(Tile), "r"(to), "r"(row_bytes)
                 : "memory");
  }

  template <bool OfBytes, int Sum, int A, int B>
  static void multiply() {
    if constexpr (OfBytes) {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sum), "i"(A), "i"(B));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sum), "i"(A), "i"(B));
    }
  }
};

}  // namespace redshank::kernels::REDSHANK_ISA
