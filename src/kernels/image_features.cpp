#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

inline Ints size_of(Ints v) { return v < 0 ? -v : v; }

inline Ints thin(const ThinEdges& args, Index x) {
  const auto at = [&](int row, Index step) { return vector_at(args.strengths[row] + x + step); };
  const Ints strength = at(1, 0);
  if (!any((args.low - strength) >> 31)) return Ints{};

  // The tangent of 22.5 degrees in 15 bits. That of 67.5 is two more.
  constexpr uint32_t kTangent = 13573;
  const Ints dx = load_ints(args.dx + x);
  const Ints dy = load_ints(args.dy + x);
  const auto across = as<Bits>(size_of(dx));
  const Bits down = as<Bits>(size_of(dy)) << 15;
  const Bits shallow = across * kTangent;
  const Bits steep = shallow + (across << 16);

  const Ints diagonal = (dx ^ dy) < 0 ? greater(at(0, 1), at(2, -1)) : greater(at(0, -1), at(2, 1));
  Ints rival = down > steep ? greater(at(0, 0), at(2, 0) - 1) : diagonal;
  rival = down < shallow ? greater(at(1, -1), at(1, 1) - 1) : rival;

  const Ints kind = strength > args.high ? Ints{} + ThinEdges::kStrong : Ints{} + ThinEdges::kWeak;
  return strength > greater(rival, filled(args.low)) ? kind : Ints{};
}

/// Of every nine in a row on a circle of sixteen, takes within() of the nine, and across() of
/// those. Two neighbouring arcs share eight, which are taken once.
template <typename Within, typename Across>
Bytes over_arcs(const Bytes (&circle)[16], Within within, Across across) {
  Bytes twos[8];
  REDSHANK_UNROLL
  for (Index i = 0; i < 8; ++i) twos[i] = within(circle[2 * i], circle[2 * i + 1]);
  Bytes fours[8];
  REDSHANK_UNROLL
  for (Index i = 0; i < 8; ++i) fours[i] = within(twos[i], twos[(i + 1) % 8]);

  Bytes best{};
  REDSHANK_UNROLL
  for (Index i = 0; i < 8; ++i) {
    const Bytes end = across(circle[(2 * i + 15) % 16], circle[(2 * i + 8) % 16]);
    const Bytes arc = within(within(fours[i], fours[(i + 2) % 8]), end);
    best = i == 0 ? arc : across(best, arc);
  }
  return best;
}

}  // namespace

void measure_edges(const MeasureEdges& arguments) {
  const MeasureEdges args = arguments;
  cover_runs<kLanes>(args.count, args.out, sizeof(int32_t), [&](Index x, void* to) {
    const Ints dx = load_ints(args.dx + x);
    const Ints dy = load_ints(args.dy + x);
    write(to, args.squares ? as<Bits>(dx * dx) + as<Bits>(dy * dy)
                           : as<Bits>(size_of(dx) + size_of(dy)));
  });
}

void thin_edges(const ThinEdges& arguments) {
  const ThinEdges args = arguments;
  cover_runs<kBlock>(args.count, args.out, 1, [&](Index x, void* to) {
    Ints kinds[4];
    REDSHANK_UNROLL
    for (Index v = 0; v < 4; ++v) kinds[v] = thin(args, x + v * kLanes);
    store_saturated(static_cast<uint8_t*>(to), kinds);
  });
}

void score_corners(const ScoreCorners& arguments) {
  // How far right each of the circle's pixels is. It is as far down as the fourth after it.
  static constexpr Index kAcross[16] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
  const auto least = [](Bytes a, Bytes b) { return lesser(a, b); };
  const auto greatest = [](Bytes a, Bytes b) { return greater(a, b); };

  const ScoreCorners args = arguments;
  cover_runs<kLanesOf<uint8_t>>(args.count, args.out, 1, [&](Index x, void* to) {
    const uint8_t* const pixel = args.centre.data + x;
    Bytes circle[16];
    REDSHANK_UNROLL
    for (int i = 0; i < 16; ++i)
      circle[i] = vector_at(pixel + kAcross[(i + 4) % 16] * args.centre.stride + kAcross[i]);

    const Bytes centre = vector_at(pixel);
    const Bytes score = greater(greater(over_arcs(circle, least, greatest), centre) - centre,
                                centre - lesser(over_arcs(circle, greatest, least), centre));
    write(to, score > args.threshold ? score : Bytes{});
  });
}

void respond_to_corners(const RespondToCorners& arguments) {
  const RespondToCorners args = arguments;
  cover_runs<kLanes>(args.count, args.out, sizeof(float), [&](Index x, void* to) {
    const Vec xx = load(args.xx + x);
    const Vec xy = load(args.xy + x);
    const Vec yy = load(args.yy + x);
    const Vec trace = xx + yy;
    const Vec gap = (xx - yy) * 0.5F;
    store(to, args.harris ? xx * yy - xy * xy - args.k * trace * trace
                          : trace * 0.5F - sqrt(gap * gap + xy * xy));
  });
}

void bin_gradients(const BinGradients& arguments) {
  const BinGradients args = arguments;
  const auto bins = static_cast<int32_t>(args.bins);
  const auto bins_in_turn = static_cast<float>(args.full_turn ? bins : 2 * bins);

  for_each_vector(args.count, [&](Index x, Index lanes) {
    Vec dx{};
    Vec dy{};
    Vec square{};
    for (Index c = 0; c < args.channels; ++c) {
      const auto at = [&](int row, Index step) {
        return load(args.rows[row] + c * args.channel_stride + x + step, lanes);
      };
      const Vec across = at(1, 1) - at(1, -1);
      const Vec down = at(2, 0) - at(0, 0);
      const Vec own = across * across + down * down;
      dx = own > square ? across : dx;
      dy = own > square ? down : dy;
      square = greater(square, own);
    }

    const Vec length = sqrt(square);
    const Vec place = turns_to(dx, dy) * bins_in_turn - 0.5F;
    const Ints floor = to_floor(place);
    const Vec upper_share = (place - to_reals(floor)) * length;
    const Vec lower_share = length - upper_share;
    Ints lower = floor < 0 ? floor + bins : floor;
    lower = lower >= bins ? lower - bins : lower;

    Vec carried = lower == bins - 1 ? upper_share : Vec{};
    for (int32_t bin = 0; bin < bins; ++bin) {
      store(args.out.data + bin * args.out.stride + x, lower == bin ? lower_share : carried, lanes);
      carried = lower == bin ? upper_share : Vec{};
    }
  });
}

}  // namespace redshank::kernels::REDSHANK_ISA
